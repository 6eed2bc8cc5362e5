// A run of a plan lists the recorded commands, with those of the live calls described anew, and hands the list to wasm.
import { checkInteger, wrongType } from '../../common/arguments.js';
import { checkNotRecording, DISPOSE } from './allocation.js';
import { CommandList, Refusal, type Workspace } from './commands.js';
import type { PlanMemory } from './plan-memory.js';
import { type LiveCall, Recording, type Step } from './recording.js';
import type { Runtime } from './runtime.js';

/** Calls that were checked once, and can be run many times. */
export interface Plan extends Disposable {
  /** How many calls it holds. */
  readonly length: number;
  /** Makes the calls from `begin` up to `end`, by default all, on what their tensors and caches hold now. */
  run(begin?: number, end?: number): void;
  /** Frees its scratch. The handles that its calls take stay the caller's. */
  dispose(): void;
}

/** The list has this much room for each live call, and at least for any one command. When it is full, it runs. */
const LIVE_CALL_BYTES = 256;
const LEAST_LIST_BYTES = 1024;

class Replay implements Workspace {
  readonly list: CommandList;
  /** Each call must be over before the next is described. */
  isStepwise = false;
  private readonly steps: readonly Step[];
  /** The word index of the recorded commands. They lie in wasm memory, so that listing them allocates nothing. */
  private readonly recorded: number;
  private readonly chunkWork: number;
  private readonly memory: PlanMemory;
  /** The steps before this one are in the list, or have run. */
  private listed = 0;

  constructor(
    private readonly runtime: Runtime,
    { steps, words, chunkWork, memory }: Recording,
  ) {
    [this.steps, this.chunkWork, this.memory] = [steps, chunkWork, memory];
    this.recorded = memory.keep(4 * words.length) / 4;
    runtime.heap.words.set(words, this.recorded);
    const bytes = 4 * words.length + LIVE_CALL_BYTES * steps.filter(({ live }) => live).length + LEAST_LIST_BYTES;
    this.list = new CommandList(memory.keep(bytes), bytes);
  }

  run(begin: number, end: number): void {
    const { steps, runtime } = this;
    const isProfiled = runtime.recorders.length > 0;
    this.listed = begin;
    for (let index = begin; index < end; index++) {
      const { fixed, live, waits } = steps[index];
      if (live) {
        this.listUpTo(index);
        if (waits) this.drain();
        this.isStepwise = isProfiled || !!live.readsValues;
        this.perform(live, index);
      } else if (isProfiled) {
        const started = performance.now();
        this.listUpTo(index + 1);
        this.drain();
        runtime.count(fixed!.work(), performance.now() - started);
      }
    }
    this.listUpTo(end);
    this.drain();
  }

  scratch(bytes: number): number {
    return this.memory.lend(bytes);
  }

  /** The commands of earlier calls could overwrite a loan, so they run first, and this call's run before the next. */
  constant(bytes: number): number {
    this.drain();
    this.isStepwise = true;
    return this.scratch(bytes);
  }

  get mark(): number {
    return this.memory.loans;
  }

  release(mark: number): void {
    this.memory.takeBack(mark);
  }

  drain(): void {
    try {
      this.runtime.execute(this.list);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      while (--this.listed > error.call) this.steps[this.listed].live?.undo?.();
      throw this.steps[error.call].fixed?.refuse?.(error.item) ?? error;
    }
  }

  commit(): void {
    if (this.isStepwise) this.drain();
  }

  close(): void {
    this.release(0);
  }

  /** The steps that are not yet listed are all fixed. */
  private listUpTo(index: number): void {
    const { steps, list, listed, recorded } = this;
    const from = listed && steps[listed - 1].end;
    const to = index && steps[index - 1].end;
    if (!list.hasRoom(to - from)) this.drain();
    if (to > from) this.runtime.heap.words.copyWithin(list.end, recorded + from, recorded + to);
    list.end += to - from;
    list.chunkWork = Math.max(list.chunkWork, this.chunkWork);
    this.listed = index;
  }

  private perform(live: LiveCall, index: number): void {
    this.list.call = index;
    try {
      live.perform();
    } catch (error) {
      // As with eager calls, those before the one that throws take effect.
      if (!this.runtime.disposed) this.drain();
      throw error;
    }
    this.listed = index + 1;
  }
}

class RecordedPlan implements Plan {
  readonly length: number;
  private readonly handles: Recording['handles'];
  private readonly memory: PlanMemory;
  private replay: Replay | undefined;
  /** The instance's count of disposals when the handles were last found live. */
  private checkedAt = -1;

  constructor(
    private readonly runtime: Runtime,
    recording: Recording,
  ) {
    ({ handles: this.handles, memory: this.memory } = recording);
    this.length = recording.steps.length;
    this.replay = new Replay(runtime, recording);
  }

  run(begin = 0, end = this.length): void {
    const { runtime, replay } = this;
    if (!replay || runtime.disposed) throw new TypeError('plan must be a live handle, got a disposed one');
    checkNotRecording(runtime, 'run');
    checkInteger('end', end, checkInteger('begin', begin, 0, this.length), this.length);
    if (this.checkedAt !== runtime.disposals) this.checkHandles();
    const outer = runtime.workspace;
    runtime.workspace = replay;
    try {
      replay.run(begin, end);
    } finally {
      runtime.workspace = outer;
    }
  }

  dispose(): void {
    this.replay = undefined;
    this.handles.clear();
    this.memory.free();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  private checkHandles(): void {
    for (const [allocation, [name, call]] of this.handles) {
      if (allocation.isFreed) allocation.checkLive(`${name} of the plan's call ${call}`);
    }
    this.checkedAt = this.runtime.disposals;
  }
}

export function record(runtime: Runtime, calls: () => unknown): Plan {
  if (typeof calls !== 'function') throw wrongType('calls', 'a function', calls);
  checkNotRecording(runtime, 'record');
  const outer = runtime.workspace;
  const recording = new Recording(runtime, outer.list);
  runtime.workspace = runtime.recording = recording;
  try {
    if (calls() instanceof Promise) throw new TypeError('calls must be a synchronous function, got an async one');
    return new RecordedPlan(runtime, recording);
  } catch (error) {
    recording.memory.free();
    throw error;
  } finally {
    runtime.workspace = outer;
    runtime.recording = undefined;
  }
}
