import * as shared from './chunks.js';
import { type KernelExports, RANGE_KERNELS, type RangeKernelName } from '../../generated/kernels.js';
import { type RunningWorker, spawnWorker } from './spawn.js';

/** Waking a sleeping thread takes longer than a small matmul, so between the calls of a model's step workers stay awake. */
const SPIN_MS = 0.5;
/** A chunk is given up after this long, plus a hundred times what each of the caller's own took. */
const PATIENCE_MS = 3000;
const WAIT_SLICE_MS = 20;

export function countCores(): number {
  const os = globalThis.process?.getBuiltinModule?.('node:os');
  return os?.availableParallelism() ?? globalThis.navigator?.hardwareConcurrency ?? 1;
}

/** A page's main thread may not. */
function maySleep(control: Int32Array): boolean {
  try {
    Atomics.wait(control, shared.STOPPED, 1, 0);
    return true;
  } catch {
    return false;
  }
}

/** Why a call must be run again. After 'silent', a worker may still be in the middle of its chunk. */
export type Failure = 'threw' | 'silent';

export class Pool {
  private readonly control = new Int32Array(new SharedArrayBuffer(shared.CONTROL_WORDS * 4));
  private readonly sleeps = maySleep(this.control);
  private readonly spinMs: number;
  private workers: RunningWorker[] = [];

  /** `threads` counts the caller. */
  constructor(
    private readonly kernels: KernelExports,
    readonly threads: number,
  ) {
    // With more threads than cores, one that spins keeps another from its work.
    this.spinMs = threads > countCores() ? 0 : SPIN_MS;
  }

  /** Starts every worker, or none. */
  async start(module: WebAssembly.Module, memory: WebAssembly.Memory): Promise<void> {
    const { control, spinMs } = this;
    const starts = await Promise.allSettled(
      Array.from({ length: this.threads - 1 }, (_, i) =>
        spawnWorker({ module, memory, control, thread: i + 1, spinMs }),
      ),
    );
    this.workers = starts.flatMap((start) => (start.status === 'fulfilled' ? [start.value] : []));
    const failure = starts.find((start) => start.status === 'rejected');
    if (failure) {
      this.stop();
      throw failure.reason;
    }
  }

  /** Returns nothing if every chunk ran. */
  run(
    kernel: RangeKernelName,
    units: number,
    chunk: number,
    scratch: number,
    scratchStep: number,
    job: number,
  ): Failure | undefined {
    const { control } = this;
    const chunks = Math.ceil(units / chunk);
    control[shared.KERNEL] = RANGE_KERNELS.indexOf(kernel);
    control[shared.UNITS] = units;
    control[shared.CHUNK] = chunk;
    control[shared.SCRATCH] = scratch;
    control[shared.SCRATCH_STEP] = scratchStep;
    control[shared.JOB] = job;
    control[shared.UNFINISHED] = chunks;
    Atomics.store(control, shared.UNCLAIMED, chunks);
    this.wake();

    const started = performance.now();
    const ran = shared.runChunks(control, this.kernels, 0);
    if (!this.awaitClaimed(started, ran)) return 'silent';
    return Atomics.load(control, shared.FAILED) ? 'threw' : undefined;
  }

  stop(): void {
    Atomics.store(this.control, shared.STOPPED, 1);
    this.wake();
    for (const worker of this.workers.splice(0)) worker.terminate();
  }

  private wake(): void {
    Atomics.add(this.control, shared.SIGNAL, 1);
    if (Atomics.load(this.control, shared.SLEEPERS) > 0) Atomics.notify(this.control, shared.SIGNAL);
  }

  /** Time is counted in short slices, so that a pause of the whole process is not taken for a worker's death. */
  private awaitClaimed(started: number, ran: number): boolean {
    const { control, sleeps } = this;
    let slices: number | undefined;
    for (let unfinished; (unfinished = Atomics.load(control, shared.UNFINISHED)) > 0;) {
      if (shared.spinWhile(control, shared.UNFINISHED, unfinished, sleeps ? this.spinMs : WAIT_SLICE_MS)) continue;
      slices ??= (PATIENCE_MS + (100 * (performance.now() - started)) / Math.max(ran, 1)) / WAIT_SLICE_MS;
      if (slices-- <= 0) return false;
      if (!sleeps) continue;
      Atomics.store(control, shared.CALLER_SLEEPS, 1);
      Atomics.wait(control, shared.UNFINISHED, unfinished, WAIT_SLICE_MS);
      Atomics.store(control, shared.CALLER_SLEEPS, 0);
    }
    return true;
  }
}
