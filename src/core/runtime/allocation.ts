import type { Heap } from './heap.js';

/** Where `Symbol.dispose` is missing, compilers of `using` look for this registered symbol. */
export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? (Symbol.for('Symbol.dispose') as typeof Symbol.dispose);

/** What handles need of the instance that made them. */
export interface Owner {
  /** Throws once the instance is disposed. */
  readonly heap: Heap;
  readonly disposed: boolean;
}

/** The storage behind a handle. */
export class Allocation {
  readonly address: number;
  private freed = false;

  constructor(
    readonly owner: Owner,
    readonly bytes: number,
  ) {
    this.address = owner.heap.allocateZeroed(bytes);
  }

  /** `name` is the argument through which `user` was handed this storage. */
  check(name: string, user: Owner): void {
    if (this.owner !== user) throw new TypeError(`${name} must belong to this instance, got a handle of another`);
    if (this.freed || user.disposed) throw new TypeError(`${name} must be a live handle, got a disposed one`);
  }

  free(): void {
    if (!this.freed && !this.owner.disposed) this.owner.heap.free(this.address, this.bytes);
    this.freed = true;
  }
}
