/** The positions and masks of rows that branch. A row sees the cached tokens, its ancestors and itself. */
export class Tree {
  readonly positions: number[] = [];
  private latest?: { start: number; window: number; mask: Uint8Array };

  /** Row 0 is the root, and has cache slot `slot`. Any other row comes after its parent. */
  constructor(
    private readonly slot: number,
    private readonly parents: readonly number[],
  ) {
    parents.forEach((parent, row) => this.positions.push(row === 0 ? slot : this.positions[parent] + 1));
  }

  /**
   * For a cache that holds the slots from `start` on. The window is part of the mask, because attention's own counts
   * slots, and the slots of a tree are not its positions.
   */
  mask(start: number, window = Infinity): Uint8Array {
    if (this.latest?.start === start && this.latest.window === window) return this.latest.mask;
    const { slot, parents, positions } = this;
    const cached = slot - start;
    const keys = cached + parents.length;
    const mask = new Uint8Array(parents.length * keys);
    for (let row = 0; row < parents.length; row++) {
      const oldest = positions[row] + 1 - window;
      mask.fill(1, row * keys + Math.max(oldest - start, 0), row * keys + cached);
      for (let seen = row; seen >= 0 && positions[seen] >= oldest; seen = parents[seen])
        mask[row * keys + cached + seen] = 1;
    }
    this.latest = { start, window, mask };
    return mask;
  }
}
