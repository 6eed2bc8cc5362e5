// Several texts in one pass, row after row with no padding. Attention runs on each text's own rows, and every other
// kernel gives a row the same bits in any batch. So a text's vector does not depend on its neighbours.
import type { Tensor } from '../../core/index.js';
import { usesLongRope } from '../config.js';
import { Pacer } from '../pacer.js';
import type { Resources } from '../resources.js';
import type { Batch } from '../run/blocks.js';
import { FEW_ROWS, Forward } from '../run/forward.js';
import type { Network } from '../run/network.js';
import { rowsOf, ScratchMemory, startsOf } from '../run/scratch.js';

/** The memory and the plans for passes of up to `capacity` tokens. */
export class PackedPass {
  private readonly scratch: ScratchMemory;
  private readonly forward: Forward;

  constructor({ nk, config }: Network, capacity: number, resources: Resources) {
    this.scratch = new ScratchMemory(nk, config, capacity, resources);
    this.forward = resources.add(new Forward(new Pacer()));
  }

  /** Each text's [tokens, hiddenSize] output, in memory that the next pass overwrites. `check` throws to stop it. */
  async run(network: Network, texts: readonly (readonly number[])[], check: () => void): Promise<Tensor[]> {
    const lengths = texts.map(({ length }) => length);
    const starts = startsOf(lengths);
    const count = starts.at(-1)!;
    const rows = this.scratch.rows(0, count);
    if (count === 0) return texts.map(() => rows.hidden);
    const ofText = (all: Tensor, text: number) => rowsOf(all, count, starts[text], starts[text + 1]);
    rows.ids.set(texts.flat());
    rows.positions.set(texts.flatMap((text) => text.map((_, position) => position)));
    const batch: Batch = {
      rows,
      position: 0,
      isLong: usesLongRope(network.config, lengths[0]),
      layout: lengths,
      isShort: count <= FEW_ROWS,
      attend(_layer, query, key, value, options, out) {
        for (let text = 0; text < texts.length; text++) {
          const [q, k, v, attended] = [query, key, value, out].map((all) => ofText(all, text));
          if (lengths[text] > 0) network.nk.attention(q, k, v, { ...options, out: attended });
        }
      },
    };
    const output = await this.forward.run(network, batch, check);
    return texts.map((_, text) => ofText(output, text));
  }
}
