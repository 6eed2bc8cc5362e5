import type { Pacer } from '../pacer.js';
import { type Batch, Blocks } from './blocks.js';
import type { Network } from './network.js';

/**
 * Runs a batch through the family's forward pass, and leaves the result in `batch.rows.hidden`. Between layers it calls
 * `pause` whenever the pacer is due. The blocks that it returns can go on to the head.
 */
export async function forward(
  network: Network,
  batch: Batch,
  pacer: Pacer,
  pause: () => Promise<void>,
): Promise<Blocks> {
  const { family, outer, layers } = network;
  const blocks = new Blocks(network, batch);
  family.embed(blocks, outer, batch.rows);
  for (let layer = 0; layer < layers.length; layer++) {
    if (pacer.due) await pause();
    blocks.layer = layer;
    family.layer(blocks, layers[layer], batch.rows);
  }
  blocks.layer = undefined;
  family.finish(blocks, outer, batch.rows);
  return blocks;
}
