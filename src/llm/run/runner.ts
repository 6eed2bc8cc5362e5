import { collectGarbage } from '../../common/garbage.js';
import { Pacer } from '../pacer.js';
import { type Request, Scheduler } from './scheduler.js';
import type { Sequence } from './sequence.js';
import { SharedPass } from './shared-pass.js';

export const isOutOfMemory = (error: unknown): error is RangeError =>
  error instanceof RangeError && error.message.startsWith('out of memory');

/** The live sequences of one model, and the scratch that they share. A model with none holds only its weights. */
export class Runner {
  /** Each sequence's session, which nothing here may keep alive. */
  private readonly holders = new Map<Sequence, WeakRef<object>>();
  private readonly registry = new FinalizationRegistry<Sequence>((sequence) => this.close(sequence));
  private shared?: { pass: SharedPass; scheduler: Scheduler };

  get sequenceCount(): number {
    return this.holders.size;
  }

  /** The sequence lives until it is closed, or `holder` is collected. */
  open(holder: object, make: () => Sequence): Sequence {
    return this.allocate(() => {
      const sequence = make();
      try {
        if (!this.shared) {
          const pacer = new Pacer();
          const pass = new SharedPass(sequence.network, pacer);
          this.shared = { pass, scheduler: new Scheduler(this, pass, pacer) };
        }
      } catch (error) {
        this.close(sequence);
        throw error;
      }
      this.holders.set(sequence, new WeakRef(holder));
      this.registry.register(holder, sequence, sequence);
      return sequence;
    });
  }

  submit(sequence: Sequence, request: Request): Promise<void> {
    return this.shared!.scheduler.submit(sequence, request);
  }

  close(sequence: Sequence): void {
    this.holders.delete(sequence);
    this.registry.unregister(sequence);
    this.shared?.pass.forget(sequence.caches);
    sequence.free();
    if (this.holders.size > 0) return;
    this.shared?.pass.dispose();
    this.shared = undefined;
  }

  dispose(): void {
    for (const sequence of this.holders.keys()) this.close(sequence);
  }

  /** Calls `take` again if it ran out of memory and some could be reclaimed. */
  allocate<Result>(take: () => Result): Result {
    try {
      return take();
    } catch (error) {
      if (this.reclaim(error)) return take();
      throw error;
    }
  }

  /**
   * If `error` is a lack of memory, frees the sessions that were dropped, and tells whether there were any. The collector
   * does not see how much wasm memory they hold, so it may not have looked for them yet.
   */
  reclaim(error: unknown): boolean {
    if (!isOutOfMemory(error)) return false;
    collectGarbage();
    const dropped = [...this.holders].filter(([, holder]) => !holder.deref());
    for (const [sequence] of dropped) this.close(sequence);
    return dropped.length > 0;
  }
}
