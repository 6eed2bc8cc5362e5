import { checkOptions } from '../../../common/arguments.js';
import type { BlockQuantized } from '../../../encodings/block-quantized.js';
import type { Expected } from '../../../oracle/expected.js';
import type { IgnoresOut } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';
import { misreadings } from '../../../oracle/weights/mistakes.js';
import { readRowsAt, rowReader } from '../../../oracle/weights/read.js';
import { plainWeights, type StoredWeights } from '../../../oracle/weights/stored.js';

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
