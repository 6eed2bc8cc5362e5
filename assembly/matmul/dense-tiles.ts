// The micro-kernel of the float matmul: a tile of 1, 2 or 4 activation rows by 16 outputs, on weights that are a line of floats
// for each column. Each output adds up its products in column order, starting from 0, and that sum is then added to its total.
//
// Under V8's 256-bit pass the tile of 4 rows fits x86's registers, and its loads of four columns become broadcasts.
import { addPairTo, loadSplat, multiplyAdd, splatLane, unrolled, vectors } from '../lanes';
import { LINE } from '../matrix';
import { numberOf } from '../numbers';

/** The rows of activations are `rowStep` apart, from `x` on. */
export function denseTile<Rows>(weights: usize, x: usize, rowStep: u32, columns: i32, totals: usize): void {
  const rows = numberOf<Rows>();
  const sums = vectors(16);
  const activations = vectors(4);
  const fourColumns = vectors(4);
  do {
    for (let k: u32 = 0; k < unrolled(8); k++) {
      for (let row: u32 = 0; row < unrolled(4); row++) {
        // Where every load has a bounds check, as on Android, it pays to load four columns at once.
        if (rows == 4) {
          if (k % 4 == 0) fourColumns[row] = v128.load(x + row * rowStep, k * 4);
          activations[row] = splatLane(fourColumns[row], k % 4);
        } else if (row < rows) {
          activations[row] = loadSplat(x + row * rowStep + k * 4);
        }
      }
      for (let part: u32 = 0; part < unrolled(4); part++) {
        const values = v128.load(weights, k * LINE + part * 16);
        for (let row: u32 = 0; row < unrolled(4); row++) {
          if (row < rows) sums[row * 4 + part] = multiplyAdd(activations[row], values, sums[row * 4 + part]);
        }
      }
      if (columns == k + 1) break;
    }
    weights += 8 * LINE;
    x += 8 * 4;
    columns -= 8;
  } while (columns > 0);
  for (let pair: u32 = 0; pair < unrolled(8); pair++) {
    if (pair / 2 < rows) addPairTo(totals, pair * 32, sums[2 * pair], sums[2 * pair + 1]);
  }
}
