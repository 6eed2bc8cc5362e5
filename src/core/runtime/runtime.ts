import { roundUp } from '../../common/multiples.js';
import { CommandWord, type KernelExports, type Kernel, TeamWord } from '../../generated/kernels.js';
import type { Recorder } from '../profile/recorder.js';
import type { RouteWork } from '../profile/work.js';
import type { Owner } from './allocation.js';
import { type CommandList, Refusal, type Workspace } from './commands.js';
import { EagerWorkspace } from './eager.js';
import { ARRAY_CLASSES } from './elements.js';
import type { Forms } from './forms.js';
import { ALIGNMENT, type Heap } from './heap.js';
import type { Operand } from './operand.js';
import { Pool } from './pool.js';
import type { Recording } from './recording.js';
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

/** One instance: its kernels, its memory and its threads. A route describes a call to it, as commands. */
export class Runtime implements Owner {
  /** The profiles that are running. */
  recorders: Recorder[] = [];
  /** Of the call in progress. */
  workspace: Workspace;
  /** While calls go into a plan. */
  recording: Recording | undefined = undefined;
  disposals = 0;
  disposed = false;
  /** The address at which a kernel notes an item that it refuses. */
  readonly refusal: number;
  /** The address of the words that the threads share. */
  private readonly team: number;
  private readonly pendingCopies: { operand: Operand; address: number }[] = [];
  private pool: Pool | undefined = undefined;
  /** One object for the instance's whole life, so that an operation may hold it while the memory moves. */
  private liveKernels: KernelExports | undefined;

  constructor(
    kernels: KernelExports,
    readonly forms: Forms,
    private liveHeap: Heap | undefined,
    private fallback: Fallback | undefined,
  ) {
    this.liveKernels = { ...kernels };
    this.team = this.heap.allocateZeroed(4 * TeamWord.count);
    this.refusal = this.team + 4 * TeamWord.refusal;
    this.workspace = new EagerWorkspace(this);
  }

  /** `threads` counts the caller. It rejects unless every worker starts. */
  async startWorkers(module: WebAssembly.Module, memory: WebAssembly.Memory, threads: number): Promise<void> {
    const pool = new Pool(memory, this.team, threads);
    await pool.start(module);
    this.pool = pool;
  }

  get heap(): Heap {
    return this.liveHeap ?? refuseDisposed();
  }

  get kernels(): KernelExports {
    return this.liveKernels ?? refuseDisposed();
  }

  /** Memory for kernels, until the end of the call or slab. JavaScript must not fill it: see `place`. */
  scratch(bytes: number): number {
    return this.workspace.scratch(bytes);
  }

  /** Puts 32-bit words, such as a record, where this call's kernels can read them. A plan keeps them. */
  place(words: ArrayLike<number>): number {
    const address = this.workspace.constant(4 * words.length);
    this.heap.words.set(words, address / 4);
    return address;
  }

  /** The address at which a kernel can read an operand; 0 for one that is absent. */
  read(operand: Operand | undefined): number {
    return operand === undefined ? 0 : operand.address || this.copyIn(operand);
  }

  /** The address at which a kernel can write an operand, which has the result after `commit`. */
  write(operand: Operand): number {
    return operand.address || this.copyBackLater(operand, this.scratch(operand.bytes));
  }

  /** For an operand that a kernel reads and writes. */
  update(operand: Operand | undefined): number {
    return operand === undefined ? 0 : operand.address || this.copyBackLater(operand, this.copyIn(operand));
  }

  /** The end of a call or slab. Outside a plan, its commands now run. */
  commit(): void {
    this.workspace.commit();
    if (this.pendingCopies.length > 0) this.copyBack();
  }

  /** Lets go of what a call took, whether it ended well or not. */
  release(): void {
    while (this.pendingCopies.length > 0) this.pendingCopies.pop();
    this.workspace.close();
  }

  /** Goes through `count` items a slab at a time, so that large arrays outside wasm memory are never in it whole. */
  inSlabs(count: number, slab: number, step: (first: number, count: number) => void): void {
    const { workspace } = this;
    const { mark } = workspace;
    for (let first = 0; first < count; first += slab) {
      step(first, Math.min(slab, count - first));
      this.commit();
      workspace.release(mark);
    }
  }

  /**
   * Adds a command: a kernel over units [0, units), on all threads if that pays. `job` holds the words of its record, and
   * `unitWork` is the multiply-adds that take as long as one unit. If a thread fails, all units run again. So a command that
   * writes over its own input must give a `unitWork` of 0, which keeps it on the caller.
   */
  share(kernel: Kernel, job: Uint32Array, units: number, unitWork: number, scratchBytes = 0): void {
    if (units === 0) return;
    const { workspace } = this;
    const { list } = workspace;
    const threads = this.pool && units > 1 && units * unitWork >= LEAST_SHARED_WORK ? this.pool.threads : 1;
    const chunk = threads > 1 ? chunkUnits(units, unitWork, threads) : units;
    const scratchStep = scratchBytes && roundUp(scratchBytes, ALIGNMENT);
    const scratch = scratchStep && workspace.scratch(scratchStep * threads);
    if (!list.hasRoom(CommandWord.job + job.length)) workspace.drain();
    list.add(this.heap.words, kernel, job, units, chunk, scratch, scratchStep);
    if (threads > 1) list.chunkWork = Math.max(list.chunkWork, chunk * unitWork);
  }

  /** Runs a list's commands, and empties it. This is the one way in which a kernel runs. */
  execute(list: CommandList): void {
    const { first, end, chunkWork } = list;
    list.clear();
    for (let at = first; at < end;) {
      at = this.walk(at, end);
      if (at < end) at = this.settle(at, chunkWork);
    }
  }

  count(work: RouteWork, ms: number): void {
    for (const recorder of this.recorders) recorder.add(work, ms);
  }

  dispose(): void {
    this.pool?.stop();
    this.liveHeap?.dispose();
    this.disposed = true;
    this.pool = this.fallback = this.liveKernels = this.liveHeap = undefined;
  }

  /** Takes and returns word indices: see `runCommands`. */
  private walk(at: number, end: number): number {
    try {
      return this.kernels.runCommands(this.team, 4 * at, 4 * end) >>> 2;
    } catch (error) {
      // Workers may still be in the command that trapped.
      if (this.pool) this.loseWorkers('a thread failed during a call');
      throw error;
    }
  }

  /** For the command at which a walk stopped. Returns where to go on: after it, or at it if it must run again. */
  private settle(at: number, chunkWork: number): number {
    const failure = this.pool?.awaitChunks(chunkWork);
    if (failure) {
      this.loseWorkers(failure);
      return at;
    }
    const { words } = this.heap;
    const refusal = words[this.refusal / 4];
    words[this.refusal / 4] = 0;
    if (refusal) throw new Refusal(words[at + CommandWord.call], refusal - 1);
    return at + words[at + CommandWord.bytes] / 4;
  }

  /**
   * A worker that only seemed dead may go on with its chunk at any time, and nothing can stop it at once. It would write to
   * the caller's `out`, and to wherever reused memory leads it. So it keeps the old memory, and we move to a copy.
   */
  private loseWorkers(reason: string): void {
    const fallback = this.fallback!;
    this.pool!.stop();
    this.pool = undefined;
    try {
      const { kernels, ...store } = fallback.startAfresh();
      this.heap.moveTo(store);
      Object.assign(this.kernels, kernels);
      this.heap.words.fill(0, this.team / 4, this.team / 4 + TeamWord.count);
    } catch (cause) {
      this.dispose();
      throw new Error(`${reason}, and there is no memory to go on without it; these kernels are disposed`, { cause });
    }
    fallback.useOneThread(reason);
  }

  private copyIn(operand: Operand): number {
    const address = this.scratch(operand.bytes);
    this.viewAt(operand, address).set(operand.outside!);
    return address;
  }

  private copyBack(): void {
    for (let copy; (copy = this.pendingCopies.pop());) {
      copy.operand.outside!.set(this.viewAt(copy.operand, copy.address));
    }
  }

  private copyBackLater(operand: Operand, address: number): number {
    this.pendingCopies.push({ operand, address });
    return address;
  }

  private viewAt({ type, length }: Operand, address: number) {
    return new ARRAY_CLASSES[type](this.heap.buffer, address, length);
  }
}

function refuseDisposed(): never {
  throw new TypeError('these kernels were disposed');
}
