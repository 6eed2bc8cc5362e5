// Several texts in one pass, row after row with no padding. Attention runs on each text's own rows, and every other
// kernel gives a row the same bits in any batch. So a text's vector does not depend on its neighbours.
import type { Tensor } from '../../core/index.js';
import { type Design, usesLongRope } from '../config.js';
import { Pacer } from '../pacer.js';
import type { Resources } from '../resources.js';
import type { Batch } from '../run/blocks.js';
import { FEW_ROWS, Forward } from '../run/forward.js';
import type { Network } from '../run/network.js';
import { rowsOf, ScratchMemory, startsOf } from '../run/scratch.js';
import type { Input } from './input.js';
import { ScoreTerms } from './score-terms.js';

function positionsOf(ids: readonly number[], { paddingToken }: Design): number[] {
  let last = paddingToken ?? -1;
  return ids.map((id) => (id === paddingToken ? id : ++last));
}

/** The memory and the plans for passes of up to `capacity` tokens. */
export class PackedPass {
  private readonly scratch: ScratchMemory;
  private readonly forward: Forward;
  private readonly terms: ScoreTerms;

  constructor(network: Network, capacity: number, resources: Resources) {
    this.scratch = new ScratchMemory(network.nk, network.config, capacity, resources);
    this.terms = new ScoreTerms(network, capacity, resources);
    this.forward = resources.add(new Forward(new Pacer()));
  }

  /** Each text's [tokens, hiddenSize] output, in memory that the next pass overwrites. `check` throws to stop it. */
  async run(network: Network, texts: readonly Input[], check: () => void): Promise<Tensor[]> {
    const lengths = texts.map(({ ids }) => ids.length);
    const starts = startsOf(lengths);
    const count = starts.at(-1)!;
    const rows = this.scratch.rows(0, count);
    if (count === 0) return texts.map(() => rows.hidden);
    const ofText = (all: Tensor, text: number) => rowsOf(all, count, starts[text], starts[text + 1]);
    rows.ids.set(texts.flatMap(({ ids }) => ids));
    rows.positions.set(texts.flatMap(({ ids }) => positionsOf(ids, network.config)));
    rows.types.set(texts.flatMap(({ ids, types }) => types ?? ids.map(() => 0)));
    const withTerms = this.terms.fill(lengths);
    const batch: Batch = {
      rows,
      position: 0,
      isLong: usesLongRope(network.config, lengths[0]),
      layout: lengths,
      isShort: count <= FEW_ROWS,
      attend(_layer, query, key, value, options, out) {
        for (let text = 0; text < texts.length; text++) {
          const [q, k, v, attended] = [query, key, value, out].map((all) => ofText(all, text));
          if (lengths[text] > 0) network.nk.attention(q, k, v, { ...withTerms[text](options), out: attended });
        }
      },
    };
    const output = await this.forward.run(network, batch, check);
    return texts.map((_, text) => ofText(output, text));
  }
}
