export const roundUp = (count: number, step: number): number => Math.ceil(count / step) * step;
export const roundDown = (count: number, step: number): number => count - (count % step);
