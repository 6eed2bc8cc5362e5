// The workers of an instance. assembly/commands.ts shares the work among them; this starts, awaits and stops them.
import { TeamWord } from '../../generated/kernels.js';
import { type RunningWorker, spawnWorker } from './spawn.js';

/** Waking a sleeping thread takes longer than a small matmul, so between the calls of a model's step workers stay awake. */
const SPIN_MS = 0.5;
/** Some tens of microseconds, which is longer than most commands that the caller runs alone. */
const LOOKS = 100_000;
/** A chunk is given up after this long, plus the time that it takes at a rate hundreds of times below any CPU's. */
const PATIENCE_MS = 3000;
const SLOWEST_WORK_PER_MS = 100_000;
const WAIT_SLICE_MS = 20;

export function countCores(): number {
  const os = globalThis.process?.getBuiltinModule?.('node:os');
  return os?.availableParallelism() ?? globalThis.navigator?.hardwareConcurrency ?? 1;
}

/** A page's main thread may not. */
function maySleep(words: Int32Array): boolean {
  try {
    Atomics.wait(words, TeamWord.stopped, 1, 0);
    return true;
  } catch {
    return false;
  }
}

export class Pool {
  private readonly words: Int32Array;
  private readonly sleeps: boolean;
  private readonly spinMs: number;
  private workers: RunningWorker[] = [];

  /** `team` is the address of the shared words, and `threads` counts the caller. */
  constructor(
    private readonly memory: WebAssembly.Memory,
    private readonly team: number,
    readonly threads: number,
  ) {
    this.words = new Int32Array(memory.buffer, team, TeamWord.count);
    this.sleeps = maySleep(this.words);
    // With more threads than cores, one that spins keeps another from its work.
    this.spinMs = threads > countCores() ? 0 : SPIN_MS;
    this.words[TeamWord.looks] = this.spinMs && LOOKS;
  }

  /** Starts every worker, or none. */
  async start(module: WebAssembly.Module): Promise<void> {
    const { memory, team, spinMs } = this;
    const starts = await Promise.allSettled(
      Array.from({ length: this.threads - 1 }, (_, i) => spawnWorker({ module, memory, team, thread: i + 1, spinMs })),
    );
    this.workers = starts.flatMap((start) => (start.status === 'fulfilled' ? [start.value] : []));
    const failure = starts.find((start) => start.status === 'rejected');
    if (failure) {
      this.stop();
      throw failure.reason;
    }
  }

  /**
   * Waits for the chunks that workers have claimed, each of at most `chunkWork` multiply-adds. Returns nothing, or why they
   * will not come. Time is counted in short slices, so that a pause of the whole process is not taken for a worker's death.
   */
  awaitChunks(chunkWork: number): string | undefined {
    const { words, sleeps } = this;
    let slices = (PATIENCE_MS + chunkWork / SLOWEST_WORK_PER_MS) / WAIT_SLICE_MS;
    for (let unfinished; (unfinished = Atomics.load(words, TeamWord.unfinished)) > 0;) {
      if (this.spinWhile(unfinished, sleeps ? this.spinMs : WAIT_SLICE_MS)) continue;
      if (Atomics.load(words, TeamWord.failed)) return 'a thread failed during a call';
      if (slices-- <= 0) return 'a worker stopped answering during a call';
      if (!sleeps) continue;
      Atomics.store(words, TeamWord.callerSleeps, 1);
      Atomics.wait(words, TeamWord.unfinished, unfinished, WAIT_SLICE_MS);
      Atomics.store(words, TeamWord.callerSleeps, 0);
    }
    return undefined;
  }

  stop(): void {
    Atomics.store(this.words, TeamWord.stopped, 1);
    Atomics.store(this.words, TeamWord.unclaimed, -this.threads - 1);
    Atomics.notify(this.words, TeamWord.unclaimed);
    for (const worker of this.workers.splice(0)) worker.terminate();
  }

  /** Says whether the count of unfinished chunks changed in time. */
  private spinWhile(unfinished: number, ms: number): boolean {
    for (const deadline = performance.now() + ms; performance.now() < deadline;) {
      for (let look = 0; look < 2000; look++) {
        if (Atomics.load(this.words, TeamWord.unfinished) !== unfinished) return true;
      }
    }
    return false;
  }
}
