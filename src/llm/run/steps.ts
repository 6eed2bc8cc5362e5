// The named steps of a forward pass, for the numerics lab and for traces.
import type { AttentionOptions, Tensor } from '../../core/index.js';
import type { Linear, Norm } from './network.js';

/** What a step computes. The tensors are the pass's own buffers, which later steps overwrite; `input` may be `output`. */
export type Computation = {
  /** Unique within a layer, and among the steps outside the layers. A step with a weight has the name of its group. */
  name: string;
  /** [tokens, width]. */
  output: Tensor;
  width: number;
} & (
  | { kind: 'embedding'; ids: Tensor<'i32'>; weight: Linear }
  | { kind: 'linear'; input: Tensor; weight: Linear }
  | { kind: 'rmsNorm'; input: Tensor; weight: Norm; eps: number }
  /** `key` and `value` are those of this pass's tokens. The step adds them to the cache, and attends to all of it. */
  | { kind: 'attention'; query: Tensor; key: Tensor; value: Tensor; options: AttentionOptions }
  | { kind: 'rope' | 'residual' | 'elementwise' }
);

export type Step = Computation & {
  /** Undefined before the first layer and after the last. */
  layer: number | undefined;
  /** Where the first token of `output` stands in the sequence. */
  position: number;
};

/**
 * Is called in place of each step. `run` computes it, and then `step.output` can be read or changed. A watcher that does
 * not call `run` fills `step.output` itself, or skips the step. A watched pass gives the bits of an unwatched one.
 */
export type Watcher = (step: Step, run: () => void) => void;
