import { checkOptions } from '../../common/arguments.js';
import type { BlockQuantized } from '../../formats/block-quantized.js';
import type { Expected } from '../../reference/expected.js';
import type { IgnoresOut } from '../../reference/inputs.js';
import type { Mistakes } from '../../reference/mistake.js';
import { misreadings } from '../../reference/weights/mistakes.js';
import { readRowsAt, rowReader } from '../../reference/weights/read.js';
import { plainWeights, type StoredWeights } from '../../reference/weights/stored.js';

export function dequantizeBlocks(stored: StoredWeights, options: IgnoresOut = {}): Expected {
  const q = plainWeights('q', stored);
  checkOptions(options, ['out']);
  return readRowsAt(rowReader('q', q), q, [...Array(q.rows).keys()]);
}

/** What a backend is called with. */
export type Args = [q: BlockQuantized];

export const mistakes: Mistakes<Args> = misreadings(
  (q: BlockQuantized) => q,
  (q) => dequantizeBlocks(q),
);
