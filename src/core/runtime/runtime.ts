import { roundUp } from '../../common/multiples.js';
import { type KernelExports, LARGEST_JOB_BYTES, type RangeKernelName } from '../../generated/kernels.js';
import type { Recorder } from '../profile/recorder.js';
import type { Owner } from './allocation.js';
import { ARRAY_CLASSES } from './elements.js';
import type { Forms } from './forms.js';
import { ALIGNMENT, type Heap } from './heap.js';
import type { Operand } from './operand.js';
import type { Failure, Pool } from './pool.js';
import type { Store } from './store.js';

/** Multiply-adds below which handing work to other threads costs more than it saves. */
const LEAST_SHARED_WORK = 100_000;
const LEAST_CHUNK_WORK = 40_000;
/** Each chunk starts its streams from memory anew, so a thread gets a second one only if both can be this large. */
const GOOD_CHUNK_WORK = 800_000;
/** Enough that a thread which falls behind leaves the others little to wait for. */
const MOST_CHUNKS_PER_THREAD = 12;

/** The units of a chunk, such that every thread gets as many chunks. */
function chunkUnits(units: number, unitWork: number, threads: number): number {
  const goodChunks = Math.floor((units * unitWork) / threads / GOOD_CHUNK_WORK);
  const chunks = threads * Math.min(Math.max(goodChunks, 1), MOST_CHUNKS_PER_THREAD);
  return Math.ceil(Math.max(units / chunks, LEAST_CHUNK_WORK / unitWork));
}

/** What an instance does when it loses its workers. */
interface Fallback {
  useOneThread(reason: string): void;
  /** The same kernels on a new memory. */
  startAfresh(): Store & { kernels: KernelExports };
}

/** One instance: its kernels, its memory, its threads, and the temporary memory of the call in progress. */
export class Runtime implements Owner {
  /** The profiles that are running. */
  recorders: Recorder[] = [];
  disposed = false;
  /** Address and size of each temporary, oldest first. */
  private readonly temporaries: number[] = [];
  private readonly pendingCopies: { operand: Operand; address: number }[] = [];
  private readonly job: number;
  /** One object for the instance's whole life, so that an operation may hold it while the memory moves. */
  private liveKernels: KernelExports | undefined;

  constructor(
    kernels: KernelExports,
    readonly forms: Forms,
    private liveHeap: Heap | undefined,
    private pool: Pool | undefined,
    private fallback: Fallback | undefined,
  ) {
    this.liveKernels = { ...kernels };
    this.job = this.heap.allocate(LARGEST_JOB_BYTES);
  }

  get heap(): Heap {
    return this.liveHeap ?? refuseDisposed();
  }

  get kernels(): KernelExports {
    return this.liveKernels ?? refuseDisposed();
  }

  /** Memory that lasts until `release`. */
  scratch(bytes: number): number {
    const address = this.heap.allocate(bytes);
    this.temporaries.push(address, bytes);
    return address;
  }

  /** The address at which a kernel can read an operand; 0 for one that is absent. */
  read(operand: Operand | undefined): number {
    if (operand?.outside === undefined) return operand?.address ?? 0;
    const address = this.scratch(operand.bytes);
    this.viewAt(operand, address).set(operand.outside);
    return address;
  }

  /** The address at which a kernel can write an operand, which has the result after `commit`. */
  write(operand: Operand): number {
    return this.copyBackLater(operand, operand.address || this.scratch(operand.bytes));
  }

  /** For an operand that a kernel reads and writes. */
  update(operand: Operand | undefined): number {
    return operand ? this.copyBackLater(operand, this.read(operand)) : 0;
  }

  commit(): void {
    for (let copy; (copy = this.pendingCopies.pop());) {
      copy.operand.outside!.set(this.viewAt(copy.operand, copy.address));
    }
  }

  /** Frees the temporaries taken since `mark`, or all. */
  release(mark = 0): void {
    const { temporaries, pendingCopies } = this;
    while (pendingCopies.length > 0) pendingCopies.pop();
    while (temporaries.length > mark) {
      const bytes = temporaries.pop()!;
      const address = temporaries.pop()!;
      this.liveHeap?.free(address, bytes);
    }
  }

  /** Goes through `count` items a slab at a time, so that large arrays outside wasm memory are never in it whole. */
  inSlabs(count: number, slab: number, step: (first: number, count: number) => void): void {
    const mark = this.temporaries.length;
    for (let first = 0; first < count; first += slab) {
      step(first, Math.min(slab, count - first));
      this.commit();
      this.release(mark);
    }
  }

  /**
   * Runs a kernel over units [0, units), on all threads if that pays. `job` holds the 32-bit fields of its record, and
   * `unitWork` is the multiply-adds of one unit. If a thread fails, all units run again, so a kernel must not write to its
   * own inputs.
   */
  share(kernel: RangeKernelName, job: number[], units: number, unitWork: number, scratchBytes: number): void {
    const pool = units > 1 && units * unitWork >= LEAST_SHARED_WORK ? this.pool : undefined;
    const scratchStep = roundUp(scratchBytes, ALIGNMENT);
    const scratchTotal = scratchStep * (pool?.threads ?? 1);
    const { heap } = this;
    const scratch = heap.allocate(scratchTotal);
    const { words } = heap;
    for (let i = 0, at = this.job / 4; i < job.length; i++) words[at + i] = job[i];

    if (pool !== undefined) {
      const chunk = chunkUnits(units, unitWork, pool.threads);
      const failure = pool.run(kernel, units, chunk, scratch, scratchStep, this.job);
      if (failure !== undefined) this.loseWorkers(failure);
    }
    if (pool === undefined || this.pool === undefined) this.kernels[kernel](0, units, scratch, this.job);
    heap.free(scratch, scratchTotal);
  }

  dispose(): void {
    this.pool?.stop();
    this.liveHeap?.dispose();
    this.disposed = true;
    this.pool = this.fallback = this.liveKernels = this.liveHeap = undefined;
  }

  /**
   * A worker that only seemed dead may go on with its chunk at any time, and nothing can stop it at once. It would write to
   * the caller's `out`, and to wherever reused memory leads it. So it keeps the old memory, and we move to a copy.
   */
  private loseWorkers(failure: Failure): void {
    const fallback = this.fallback!;
    this.pool!.stop();
    this.pool = undefined;
    if (failure === 'threw') return fallback.useOneThread('a thread failed during a call');
    try {
      const { kernels, ...store } = fallback.startAfresh();
      this.heap.moveTo(store);
      Object.assign(this.kernels, kernels);
    } catch (cause) {
      this.dispose();
      throw new Error(
        'a worker stopped answering, and there is no memory to go on without it; these kernels are disposed',
        { cause },
      );
    }
    fallback.useOneThread('a worker stopped answering during a call');
  }

  private copyBackLater(operand: Operand, address: number): number {
    if (operand.outside !== undefined) this.pendingCopies.push({ operand, address });
    return address;
  }

  private viewAt({ type, length }: Operand, address: number) {
    return new ARRAY_CLASSES[type](this.heap.buffer, address, length);
  }
}

function refuseDisposed(): never {
  throw new TypeError('these kernels were disposed');
}
