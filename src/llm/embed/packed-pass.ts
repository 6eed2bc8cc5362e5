// Several texts in one pass, row after row with no padding. Attention runs on each text's own rows, and every other
// kernel gives a row the same bits in any batch. So a text's vector does not depend on its neighbours.
import type { Tensor } from '../../core/index.js';
import { usesLongRope } from '../config.js';
import { Pacer } from '../pacer.js';
import type { Resources } from '../resources.js';
import type { Batch } from '../run/blocks.js';
import { forward } from '../run/forward.js';
import type { Network } from '../run/network.js';
import { ScratchMemory } from '../run/scratch.js';

/** The memory for passes of up to `capacity` tokens. */
export class PackedPass {
  private readonly scratch: ScratchMemory;
  private readonly positions: Tensor<'i32'>;
  private readonly pacer = new Pacer();

  constructor({ nk, config }: Network, capacity: number, resources: Resources) {
    this.scratch = new ScratchMemory(nk, config, capacity, resources);
    this.positions = resources.add(nk.tensor(capacity, { type: 'i32' }));
  }

  /** Each text's [tokens, hiddenSize] output, in memory that the next pass overwrites. `check` throws to stop it. */
  async run(network: Network, texts: readonly (readonly number[])[], check: () => void): Promise<Tensor[]> {
    const { pacer } = this;
    const ids = texts.flat();
    const starts = [0];
    for (const { length } of texts) starts.push(starts.at(-1)! + length);
    const rowsOf = (all: Tensor, text: number) => {
      const width = all.length / Math.max(ids.length, 1);
      return all.subarray(starts[text] * width, starts[text + 1] * width);
    };
    const positions = this.positions.subarray(0, ids.length);
    positions.set(texts.flatMap((text) => text.map((_, position) => position)));
    const batch: Batch = {
      ids,
      rows: this.scratch.rows(0, ids.length),
      position: 0,
      positions,
      isLong: usesLongRope(network.config, texts[0].length),
      attend(_layer, query, key, value, options, out) {
        for (let text = 0; text < texts.length; text++) {
          if (texts[text].length === 0) continue;
          network.nk.attention(rowsOf(query, text), rowsOf(key, text), rowsOf(value, text), {
            ...options,
            out: rowsOf(out, text),
          });
        }
      },
    };
    if (ids.length > 0) await forward(network, batch, pacer, () => pacer.pause().then(check));
    return texts.map((_, text) => rowsOf(batch.rows.hidden, text));
  }
}
