import type { Owner } from './allocation.js';

interface Block {
  address: number;
  bytes: number;
}

/**
 * The wasm memory of a plan. Its calls run one after another, so they all borrow their temporaries from one set of blocks,
 * and a call that is described again finds the blocks that it had before.
 */
export class PlanMemory {
  private readonly constants: Block[] = [];
  /** Smallest first. */
  private readonly spare: Block[] = [];
  private readonly lent: Block[] = [];

  constructor(private readonly owner: Owner) {}

  /** Memory that nothing else uses until `free`. */
  keep(bytes: number): number {
    const address = this.owner.heap.allocate(bytes);
    this.constants.push({ address, bytes });
    return address;
  }

  lend(bytes: number): number {
    const { spare } = this;
    let place = 0;
    while (place < spare.length && spare[place].bytes < bytes) place++;
    if (place === spare.length) spare.push(this.newBlock(bytes));
    const block = spare[place];
    // A splice would allocate, in every run.
    for (; place + 1 < spare.length; place++) spare[place] = spare[place + 1];
    spare.pop();
    this.lent.push(block);
    return block.address;
  }

  get loans(): number {
    return this.lent.length;
  }

  /** Takes back all but the first `loans`. */
  takeBack(loans: number): void {
    const { lent, spare } = this;
    while (lent.length > loans) {
      const block = lent.pop()!;
      let place = spare.length;
      for (; place > 0 && spare[place - 1].bytes > block.bytes; place--) spare[place] = spare[place - 1];
      spare[place] = block;
    }
  }

  free(): void {
    const blocks = [this.constants, this.spare, this.lent].flatMap((list) => list.splice(0));
    if (!this.owner.disposed) for (const { address, bytes } of blocks) this.owner.heap.free(address, bytes);
  }

  /** Sizes are powers of two, so that calls of rising sizes leave few blocks behind. */
  private newBlock(least: number): Block {
    const bytes = 2 ** Math.ceil(Math.log2(least));
    return { address: this.owner.heap.allocate(bytes), bytes };
  }
}
