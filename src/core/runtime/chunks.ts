// How threads share a call. The caller describes it in the control words and then sets UNCLAIMED. Every thread, the caller
// too, claims chunks by counting that down, and reads the description only while it holds a chunk, when it cannot change.
import { type KernelExports, RANGE_KERNELS } from '../../generated/kernels.js';

// Words that different threads write are a cache line apart.
export const UNCLAIMED = 0;
export const KERNEL = 1;
export const UNITS = 2;
export const CHUNK = 3;
export const SCRATCH = 4;
export const SCRATCH_STEP = 5;
export const JOB = 6;
export const UNFINISHED = 16;
export const FAILED = 17;
export const CALLER_SLEEPS = 18;
/** Changes to wake the workers. */
export const SIGNAL = 32;
export const SLEEPERS = 33;
export const STOPPED = 34;
export const CONTROL_WORDS = 48;

export interface WorkerStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  control: Int32Array;
  /** The caller is thread 0. */
  thread: number;
  /** How long to look for the next call before sleeping. */
  spinMs: number;
}

/** Returns how many chunks this thread ran. */
export function runChunks(control: Int32Array, kernels: KernelExports, thread: number): number {
  let ran = 0;
  for (let left; Atomics.load(control, UNCLAIMED) > 0 && (left = Atomics.sub(control, UNCLAIMED, 1)) > 0; ran++) {
    try {
      const units = control[UNITS];
      const chunk = control[CHUNK];
      const begin = (Math.ceil(units / chunk) - left) * chunk;
      const scratch = control[SCRATCH] + thread * control[SCRATCH_STEP];
      kernels[RANGE_KERNELS[control[KERNEL]]](begin, Math.min(begin + chunk, units), scratch, control[JOB]);
    } catch {
      Atomics.store(control, FAILED, 1);
    }
    if (Atomics.sub(control, UNFINISHED, 1) === 1 && Atomics.load(control, CALLER_SLEEPS)) {
      Atomics.notify(control, UNFINISHED);
    }
  }
  return ran;
}

/** Spins until a word differs from `value`, and says whether it did so in time. */
export function spinWhile(control: Int32Array, word: number, value: number, ms: number): boolean {
  for (let deadline = 0; ms > 0;) {
    for (let look = 0; look < 2000; look++) if (Atomics.load(control, word) !== value) return true;
    const now = performance.now();
    deadline ||= now + ms;
    if (now >= deadline) break;
  }
  return false;
}
