/** A kernel that threads share: a range of its output, memory of its own, and the address of a record of its operands. */
export type RangeKernel = (begin: number, end: number, scratch: number, job: number) => void;

export const RANGE_KERNELS = [
  'matmulInteger',
  'matmulIntegerRows',
  'matmulFloat',
  'matmulFloatRow',
  'attention',
] as const;
export type RangeKernelName = (typeof RANGE_KERNELS)[number];

/** Addresses and sizes, as each kernel's source in assembly/ names them. */
type Kernel<Result = void> = (...numbers: number[]) => Result;

/** What assembly/index.ts exports. */
export interface KernelExports extends Record<RangeKernelName, RangeKernel> {
  add: Kernel;
  argmax: Kernel<number>;
  bestDotForm: Kernel<DotForm>;
  chooseQParams: Kernel;
  convert: Kernel;
  dequantizePerRow: Kernel;
  dequantizeRows: Kernel;
  importGgml: Kernel;
  interleave: Kernel;
  prepareActivations: Kernel;
  quantizeBlocks: Kernel;
  quantizePerRow: Kernel;
  rmsNorm: Kernel;
  rope: Kernel;
  ropeTable: Kernel;
  softmax: Kernel;
  splitZeroPoints: Kernel;
  spreadZeroPoints: Kernel;
  swiglu: Kernel;
}

/** The forms of the integer dot product in assembly/matmul/dot.ts. */
export const WIDE = 0;
export const BYTE16 = 1;
export const BYTE32 = 2;
export type DotForm = typeof WIDE | typeof BYTE16 | typeof BYTE32;
