import type { Heap } from './heap.js';

/** Where `Symbol.dispose` is missing, compilers of `using` look for this registered symbol. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? (Symbol.for('Symbol.dispose') as typeof Symbol.dispose);

/** What handles need of the instance that made them. */
export interface Owner {
  /** Throws once the instance is disposed. */
  readonly heap: Heap;
  readonly disposed: boolean;
  /** Counts the handles that were disposed, so that a plan knows when to look at its own again. */
  disposals: number;
  /** While calls go into a plan. */
  readonly recording: { use(allocation: Allocation, name: string): void } | undefined;
}

/** For a call that acts at once. Inside `record` it would act before the calls above it, and in no later run. */
export function checkNotRecording(owner: Owner, call: string): void {
  if (owner.recording) throw new TypeError(`${call} cannot be part of a plan; call it outside record`);
}

/** The storage behind a handle. */
export class Allocation {
  readonly address: number;
  isFreed = false;

  constructor(
    readonly owner: Owner,
    readonly bytes: number,
  ) {
    this.address = owner.heap.allocateZeroed(bytes);
  }

  /** `name` is the argument through which `user` was handed this storage. */
  check(name: string, user: Owner): void {
    if (this.owner === user && !this.isFreed && !user.disposed && user.recording === undefined) return;
    this.checkInFull(name, user);
  }

  checkLive(name: string): void {
    if (this.isFreed || this.owner.disposed) throw new TypeError(`${name} must be a live handle, got a disposed one`);
  }

  free(): void {
    if (!this.isFreed && !this.owner.disposed) this.owner.heap.free(this.address, this.bytes);
    this.isFreed = true;
    this.owner.disposals++;
  }

  /** Kept apart from `check`, which is then small enough for the engine to inline into every operation. */
  private checkInFull(name: string, user: Owner): void {
    if (this.owner !== user) throw new TypeError(`${name} must belong to this instance, got a handle of another`);
    this.checkLive(name);
    user.recording?.use(this, name);
  }
}
