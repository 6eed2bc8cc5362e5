// A list of commands in wasm memory, as assembly/commands.ts walks it.
import { CommandWord, type Kernel } from '../../generated/kernels.js';

export class CommandList {
  /** Word indices: of the first command, and of the end of the last. */
  readonly first: number;
  end: number;
  /** Which call of a plan is adding commands. */
  call = 0;
  /** The multiply-adds of the largest chunk that a worker may take. */
  chunkWork = 0;
  private readonly limit: number;

  constructor(
    readonly address: number,
    readonly bytes: number,
  ) {
    this.first = this.end = address >>> 2;
    this.limit = (address + bytes) >>> 2;
  }

  hasRoom(words: number): boolean {
    return this.end + words <= this.limit;
  }

  /** `words` is all of the memory. */
  add(
    words: Uint32Array,
    kernel: Kernel,
    job: Uint32Array,
    units: number,
    chunk: number,
    scratch: number,
    scratchStep: number,
  ): void {
    const at = this.end;
    const length = CommandWord.job + job.length;
    words[at + CommandWord.bytes] = 4 * length;
    words[at + CommandWord.kernel] = kernel;
    words[at + CommandWord.units] = units;
    words[at + CommandWord.chunk] = chunk;
    words[at + CommandWord.scratch] = scratch;
    words[at + CommandWord.scratchStep] = scratchStep;
    words[at + CommandWord.call] = this.call;
    for (let i = 0, to = at + CommandWord.job; i < job.length; i++) words[to + i] = job[i];
    this.end = at + length;
  }

  clear(): void {
    this.end = this.first;
    this.chunkWork = 0;
  }
}

/** A kernel met an item that it must not take. Whoever knows the call turns this into the error that users see. */
export class Refusal extends Error {
  constructor(
    readonly call: number,
    readonly item: number,
  ) {
    super(`call ${call} refused its item ${item}`);
  }
}

/** Where a call's commands and temporaries go: eager calls have one workspace, and each plan has its own. */
export interface Workspace {
  readonly list: CommandList;
  /** Memory for the call's kernels, until `release`. */
  scratch(bytes: number): number;
  /** Memory that JavaScript fills, which keeps its contents for as long as the call's commands may run. */
  constant(bytes: number): number;
  /** Grows with each temporary. */
  readonly mark: number;
  /** Gives back the temporaries that were taken since `mark`. */
  release(mark: number): void;
  /** Empties the list. */
  drain(): void;
  /** A call, or a slab of one, has added all its commands. */
  commit(): void;
  /** A call has ended, perhaps with an error. */
  close(): void;
}
