/** The forms of the integer dot product in assembly/matmul/dot.ts. */
export const WIDE = 0;
export const BYTE16 = 1;
export const BYTE32 = 2;
export type DotForm = typeof WIDE | typeof BYTE16 | typeof BYTE32;
