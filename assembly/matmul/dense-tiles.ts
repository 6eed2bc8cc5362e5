// The micro-kernel of the float matmul: a tile of activation rows by 16 outputs, or by 8, on weights that are a line of floats
// for each column. Each output adds up its products in column order, starting from 0, and that sum is then added to its total.
//
// A tile's sums must all stay in registers, and a fused multiply-add needs at least 8 of them in flight:
//
//   tile    registers of sums         where
//   6 x 16  12 of 256 bits            x86 under V8's 256-bit pass
//   6 x 8   12, or 6 under the pass   x86
//   4 x 16  16, or 8 under the pass   ARM, and simd128 under the pass, which needs a register for each product
//   2 x 16  8                         simd128 on x86, and Node 22
import { addPairTo, loadSplat, multiplyAdd, splatLane, unrolled, vectors } from '../lanes';
import { LINE } from '../matrix';
import { numberOf } from '../numbers';

/** `Parts` counts vectors of four outputs. The rows of activations are `rowStep` apart, from `x` on. */
export function denseTile<Rows, Parts>(weights: usize, x: usize, rowStep: u32, columns: i32, totals: usize): void {
  const rows = numberOf<Rows>();
  const parts = numberOf<Parts>();
  const sums = vectors(24);
  const values = vectors(4);
  const fourColumns = vectors(6);
  do {
    for (let k: u32 = 0; k < unrolled(8); k++) {
      for (let part: u32 = 0; part < unrolled(4); part++) {
        if (part < parts) values[part] = v128.load(weights, k * LINE + part * 16);
      }
      for (let row: u32 = 0; row < unrolled(6); row++) {
        if (row < rows) {
          // Where every load has a bounds check, as on Android, it pays to load four columns at once.
          if (rows == 4 && k % 4 == 0) fourColumns[row] = v128.load(x + row * rowStep, k * 4);
          const activation = rows == 4 ? splatLane(fourColumns[row], k % 4) : loadSplat(x + row * rowStep + k * 4);
          for (let part: u32 = 0; part < unrolled(4); part++) {
            if (part < parts) sums[row * 4 + part] = multiplyAdd(activation, values[part], sums[row * 4 + part]);
          }
        }
      }
      if (columns == k + 1) break;
    }
    weights += 8 * LINE;
    x += 8 * 4;
    columns -= 8;
  } while (columns > 0);
  for (let pair: u32 = 0; pair < unrolled(12); pair++) {
    if (pair / 2 < rows && (pair % 2) * 2 < parts) addPairTo(totals, pair * 32, sums[2 * pair], sums[2 * pair + 1]);
  }
}
