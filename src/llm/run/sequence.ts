import { type ModelConfig, usesLongRope } from '../config.js';
import { Caches } from './caches.js';
import type { Network } from './network.js';
import { isOutOfMemory, type Runner } from './runner.js';
import type { Request } from './scheduler.js';
import { Tree } from './tree.js';

/** What a caller wants of the rows that it runs. */
export type Reading = Pick<Request, 'use' | 'picks' | 'signal' | 'hasMore'>;

/** A session's tokens, and how far the KV cache has caught up with them. */
export class Sequence {
  readonly tokens: number[];
  readonly caches: Caches;
  /** The slots that are filled. A generated token is not run until something follows it. */
  cached: number;
  /** Whether the cached keys, and so the next passes, have the long RoPE. */
  isLong: boolean;
  /** Passes so far. */
  steps = 0;
  disposed = false;

  /** `config` has the sequence's own `contextLength`. */
  constructor(
    readonly runner: Runner,
    readonly network: Network,
    readonly config: ModelConfig,
    source?: Sequence,
  ) {
    this.tokens = source?.tokens.slice() ?? [];
    this.cached = source?.cached ?? 0;
    this.isLong = source?.isLong ?? false;
    this.caches = new Caches(network.nk, config, source?.caches);
  }

  /** Another sequence with the first `length` tokens. */
  fork(length: number): Sequence {
    const fork = new Sequence(this.runner, this.network, this.config, this);
    fork.truncate(length);
    return fork;
  }

  truncate(length: number): void {
    this.tokens.length = length;
    this.cached = Math.min(this.cached, length);
    this.caches.truncate(this.cached);
  }

  /** Runs what is not cached, and hands over the logits of the last `outputs` tokens. */
  async catchUp(outputs: number, reading: Reading): Promise<void> {
    const { tokens } = this;
    // The long RoPE turns every key anew, so a sequence that crosses into it or out of it starts over.
    const isLong = usesLongRope(this.config, tokens.length);
    this.cached = isLong === this.isLong ? Math.min(this.cached, tokens.length - outputs) : 0;
    this.isLong = isLong;
    // So does one that was rewound to tokens whose keys a layer with a window has let go.
    if (this.config.slidingWindow && !this.caches.canResumeAt(this.cached)) this.cached = 0;
    const ids = tokens.slice(this.cached);
    await this.runner.submit(this, { ...reading, ids, slot: this.cached, outputs, isStep: ids.length === 1 });
    this.cached = tokens.length;
  }

  /**
   * Runs the last token and guesses at what follows it, and hands over all their logits. `parents` gives the row that each
   * row continues, or -1 for row 0. Without it, each row continues the one before it.
   */
  tryOut(ids: readonly number[], parents: readonly number[] | undefined, reading: Reading): Promise<void> {
    const slot = this.tokens.length - 1;
    const tree = parents && new Tree(slot, parents);
    return this.runner.submit(this, { ...reading, ids, slot, tree, outputs: ids.length, isStep: true });
  }

  /** Takes the memory for `count` slots from `slot` on. */
  reserve(slot: number, count: number): void {
    try {
      this.runner.allocate(() => this.caches.reserve(slot, count));
    } catch (cause) {
      if (!isOutOfMemory(cause)) throw cause;
      // The others in the pass need what the first layers have taken.
      this.caches.truncate(slot);
      const advice = 'dispose or rewind other sessions, or lower cacheBits';
      throw new RangeError(`out of memory: the session's cache cannot grow to ${slot + count} tokens; ${advice}`, {
        cause,
      });
    }
  }

  /** For the runner's `close`. */
  free(): void {
    this.disposed = true;
    this.caches.dispose();
  }
}
