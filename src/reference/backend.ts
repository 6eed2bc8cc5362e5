// What checkBackend calls, and with what.
import type { Result } from './compare.js';
import type { Expected } from '../oracle/expected.js';
import type { Numbers } from '../oracle/inputs.js';
import type { CASES, Operation } from './operations.js';
import type { Weights } from '../oracle/weights/read.js';

type WithMatrix<Args, Matrix> = { [I in keyof Args]: [Args[I], Weights] extends [Weights, Args[I]] ? Matrix : Args[I] };

/** The arguments of each operation: the `Args` of its reference.ts. Arrays are plain, and the backend's own to change. */
export type Calls<Matrix = Weights> = {
  [Op in Operation]: WithMatrix<ReturnType<(typeof CASES)[Op]['build']>, Matrix>;
};

/** One call of any operation. */
export interface Call {
  op: Operation;
  args: Calls[Operation];
}

/** One result, or an object with each of several. */
export type ResultLike<Truth> = Truth extends Expected
  ? Result
  : { [Name in keyof Truth as Truth[Name] extends Expected ? Name : never]: Numbers };

/** null declines a case that the backend does not support. */
type Answer<Value> = Value | null | Promise<Value | null>;

/** Any of the operations, synchronous or not. */
export type Backend<Matrix = Weights> = {
  [Op in Operation]?: (
    ...args: Calls<NoInfer<Matrix>>[Op]
  ) => Answer<ResultLike<ReturnType<(typeof CASES)[Op]['reference']>>>;
} & {
  /** Prepares the weights of matmul and gather. Its result is disposed afterwards, if it has `dispose`. */
  pack?: (w: Weights) => Answer<Matrix>;
};
