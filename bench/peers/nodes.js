// The parts of which the cases make the peer's nodes.
export const SIZE = 2048;
export const TOKENS = 128;

export const fed = (name, type, dims, feed) => ({ name, type, dims, feed });
export const constant = (name, type, dims, data) => ({ name, type, dims, data });
export const FLOAT_OUTPUT = [{ name: 'y', type: 'float32' }];
