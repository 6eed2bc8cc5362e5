// What checkBackend calls, and with what.
import type { Bits, BlockQuantized } from '../formats/block-quantized.js';
import type { Result } from './compare.js';
import type { Numbers } from './inputs.js';
import type { Activations } from './operations/activations.js';
import type { Operation } from './operations/all.js';
import type { ElementType } from './operations/convert.js';
import type { GgmlType } from './operations/ggml.js';
import type { Dialect } from './operations/qparams.js';
import type { AngleTable, RopeScaling } from './operations/rope.js';
import type { Weights } from './operations/weights.js';

interface QParams {
  scales: Float32Array;
  zeroPoints: Int32Array;
}

/** The arguments of each operation. Arrays are plain, and the backend's own to change. */
export interface Calls<Matrix = Weights> {
  matmul: [x: Float32Array, w: Matrix, options: { activations: Activations; dialect?: Dialect; bias?: Float32Array }];
  quantizeBlocks: [w: Float32Array, options: { cols: number; bits: Bits; blockSize: number; symmetric: boolean }];
  dequantizeBlocks: [q: BlockQuantized];
  importGgml: [type: GgmlType, bytes: Uint8Array, options: { rows: number; cols: number }];
  gather: [w: Matrix, indices: Int32Array];
  chooseQParamsPerRow: [x: Float32Array, options: { cols: number; qmin: number; qmax: number; dialect: Dialect }];
  quantizePerRow: [x: Float32Array, p: QParams, options: { qmin: number; qmax: number }];
  dequantizePerRow: [codes: Int8Array | Uint8Array, p: QParams];
  rmsNorm: [x: Float32Array, weight: Float32Array, options: { eps: number; residual?: Float32Array }];
  ropeTable: [options: { rotaryDim: number; length: number; base: number; scaling?: RopeScaling<Float32Array> }];
  rope: [
    x: Float32Array,
    table: AngleTable<Float32Array>,
    options: { heads: number; headDim: number; interleaved: boolean; position?: number; positions?: Int32Array },
  ];
  attention: [
    q: Float32Array,
    k: Float32Array,
    v: Float32Array,
    options: {
      heads: number;
      kvHeads: number;
      headDim: number;
      causal: boolean;
      mask?: Uint8Array | Float32Array;
      scale?: number;
      kvLayout?: 'token-major' | 'head-major';
    },
  ];
  add: [a: Float32Array, b: Float32Array];
  swiglu: [gate: Float32Array, up: Float32Array];
  softmax: [x: Float32Array, options: { cols: number }];
  argmax: [x: Float32Array, options: { cols: number }];
  convert: [
    x: Float32Array | Uint16Array | Int32Array | Int8Array | Uint8Array,
    options: { from: ElementType; to: ElementType },
  ];
}

/** One call of any operation. */
export interface Call {
  op: Operation;
  args: Calls[Operation];
}

type ResultOf<Op> = Op extends 'chooseQParamsPerRow'
  ? { scales: Numbers; zeroPoints: Numbers }
  : Op extends 'ropeTable'
    ? { cos: Numbers; sin: Numbers }
    : Result;

/** null declines a case that the backend does not support. */
type Answer<Value> = Value | null | Promise<Value | null>;

/** Any of the operations, synchronous or not. */
export type Backend<Matrix = Weights> = {
  [Op in Operation]?: (...args: Calls<NoInfer<Matrix>>[Op]) => Answer<ResultOf<Op>>;
} & {
  /** Prepares the weights of matmul and gather. Its result is disposed afterwards, if it has `dispose`. */
  pack?: (w: Weights) => Answer<Matrix>;
};
