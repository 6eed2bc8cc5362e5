export const TARGETS = ['simd128', 'relaxed'];

/** Where the compiler's output for one SIMD build stays from one build to the next. */
export const compiledFolder = (target) => `build/${target}`;
