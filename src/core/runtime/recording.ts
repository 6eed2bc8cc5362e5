// The first half of a plan's life: calls are checked as always, and their commands are kept in place of being run.
import type { RouteWork } from '../profile/work.js';
import type { Allocation } from './allocation.js';
import type { CommandList, Workspace } from './commands.js';
import { PlanMemory } from './plan-memory.js';
import type { Runtime } from './runtime.js';

/** A call whose commands are the same in every run. */
export interface FixedCall {
  /** Adds its commands. */
  describe(): void;
  work(): RouteWork;
  /** The error for an item that one of its kernels refused. */
  refuse?(item: number): Error;
}

/** A call whose commands depend on what may change between runs, such as the length of a cache. */
export interface LiveCall {
  /** Makes the checks that depend on it, and performs the call. */
  perform(): void;
  /** JavaScript reads what its operands hold, so all earlier commands must have run. */
  readsValues?: boolean;
  /** The cache that it follows. */
  cache?: object;
  /** Only a call that changes its cache has one. It takes back a `perform` whose commands will never run. */
  undo?(): void;
  /** Adds commands that take as much scratch as any run will. They are dropped, and the plan keeps the scratch. */
  rehearse?(): void;
}

export interface Step {
  fixed?: FixedCall;
  live?: LiveCall;
  /** Where the commands of the steps after it begin among the recorded words. */
  end: number;
  /** All earlier commands must run before it is performed. */
  waits?: boolean;
}

export class Recording implements Workspace {
  readonly steps: Step[] = [];
  /** The commands of the fixed calls. */
  readonly words: number[] = [];
  chunkWork = 0;
  /** Every handle that a call was given, with its argument's name and the index of its first call. */
  readonly handles = new Map<Allocation, [name: string, call: number]>();
  readonly memory: PlanMemory;
  /** The caches of the calls since the last that waits. */
  private readonly caches = new Set<object>();

  /** Commands pass through `list` on their way to `words`. */
  constructor(
    private readonly runtime: Runtime,
    readonly list: CommandList,
  ) {
    this.memory = new PlanMemory(runtime);
  }

  use(allocation: Allocation, name: string): void {
    if (!this.handles.has(allocation)) this.handles.set(allocation, [name, this.steps.length]);
  }

  addFixed(fixed: FixedCall): void {
    this.list.call = this.steps.length;
    this.attempt(() => fixed.describe());
    this.steps.push({ fixed, end: this.words.length });
  }

  addLive(live: LiveCall): void {
    const end = this.words.length;
    this.attempt(() => live.rehearse?.());
    this.words.length = end;
    // Changing a cache may move memory that earlier commands have yet to read.
    const waits = live.readsValues || (live.undo && this.caches.has(live.cache!));
    if (waits) this.caches.clear();
    if (live.cache) this.caches.add(live.cache);
    this.steps.push({ live, end, waits });
  }

  scratch(bytes: number): number {
    return this.memory.lend(bytes);
  }

  constant(bytes: number): number {
    return this.memory.keep(bytes);
  }

  get mark(): number {
    return this.memory.loans;
  }

  release(mark: number): void {
    this.memory.takeBack(mark);
  }

  drain(): void {
    const { list, words } = this;
    const memory = this.runtime.heap.words;
    for (let at = list.first; at < list.end; at++) words.push(memory[at]);
    this.chunkWork = Math.max(this.chunkWork, list.chunkWork);
    list.clear();
  }

  commit(): void {
    this.drain();
  }

  close(): void {
    this.list.clear();
    this.release(0);
  }

  /** A call that throws leaves nothing behind, as the caller may catch that and go on. */
  private attempt(describe: () => void): void {
    const { length } = this.words;
    try {
      describe();
      this.drain();
    } catch (error) {
      this.words.length = length;
      throw error;
    } finally {
      this.close();
    }
  }
}
