import type { Kernels } from '../../core/index.js';
import type { Keep } from '../../oracle/cases/cases.js';

/** Makes the operands of a call, and returns that call. */
export type Prepare = (nk: Kernels, keep: Keep) => () => unknown;

export function withCall<Result>(nk: Kernels, prepare: Prepare, use: (call: () => unknown) => Result): Result {
  const handles: { dispose(): void }[] = [];
  try {
    return use(prepare(nk, (handle) => (handles.push(handle), handle)));
  } finally {
    for (const handle of handles) handle.dispose();
  }
}
