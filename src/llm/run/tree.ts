import type { Tensor } from '../../core/index.js';
import type { Buffers } from './buffers.js';

/** The positions and masks of a pass whose rows branch. A row sees the cached tokens, its ancestors and itself. */
export class Tree {
  readonly positions: Tensor<'i32'>;
  private latest?: { start: number; window: number; mask: Tensor<'u8'> };

  /** Row 0 is the root, and has cache slot `slot`. Any other row comes after its parent. */
  constructor(
    private readonly buffers: Buffers,
    private readonly slot: number,
    private readonly parents: readonly number[],
  ) {
    this.positions = buffers.positions.subarray(0, parents.length);
    const places = this.positions.data;
    parents.forEach((parent, row) => (places[row] = row === 0 ? slot : places[parent] + 1));
  }

  /**
   * For a cache that holds the slots from `start` on. The window is part of the mask, because attention's own counts
   * slots, and the slots of a tree are not its positions.
   */
  mask(start: number, window = Infinity): Tensor<'u8'> {
    if (this.latest?.start === start && this.latest.window === window) return this.latest.mask;
    const { slot, parents } = this;
    const cached = slot - start;
    const keys = cached + parents.length;
    const mask = this.buffers.mask.subarray(0, parents.length * keys);
    const [places, visible] = [this.positions.data, mask.data.fill(0)];
    for (let row = 0; row < parents.length; row++) {
      const oldest = places[row] + 1 - window;
      visible.fill(1, row * keys + Math.max(oldest - start, 0), row * keys + cached);
      for (let seen = row; seen >= 0 && places[seen] >= oldest; seen = parents[seen])
        visible[row * keys + cached + seen] = 1;
    }
    this.latest = { start, window, mask };
    return mask;
  }
}
