import { checkInteger, checkOptions } from '../../../common/arguments.js';
import type { Expected } from '../../../oracle/expected.js';
import { arrayOf, type IgnoresOut, type Numbers } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';
import { misreadings } from '../../../oracle/weights/mistakes.js';
import { readRowsAt, rowReader, type Weights } from '../../../oracle/weights/read.js';
import { plainWeights, type StoredWeights } from '../../../oracle/weights/stored.js';

export function gather(stored: StoredWeights, indices: Numbers, options: IgnoresOut = {}): Expected {
  const w = plainWeights('w', stored);
  checkOptions(options, ['out']);
  const read = rowReader('w', w);
  const rows = Array.from(arrayOf('indices', indices), (row, i) => checkInteger(`indices[${i}]`, row, 0, w.rows - 1));
  return readRowsAt(read, w, rows);
}

/** What a backend is called with. */
export type Args = [w: Weights, indices: Int32Array];

export const mistakes: Mistakes<Args> = misreadings<Args>(
  (w) => w,
  (q, _, indices) => gather(q, indices),
);
