// What the matmul kernels share. Each computes out[m, n] = Σₖ x[m, k] · w[n, k] + bias[n] for a range of panels. It sums into
// totals in its scratch, a line of floats for each activation row, and writes them out at the end.
import { storeUpTo, storeVectors, unrolled, vectors } from '../lanes';
import { LINE, Matrix, PANEL } from '../matrix';

// @shared
@unmanaged
export class Product {
  w: Matrix;
  m: u32;
  /** The activations, as floats. */
  x: usize;
  /** 0 for none. */
  bias: usize;
  out: usize;
  /** The most activation rows that a micro-kernel takes at once. */
  tileRows: u32;
}

/** Adds the bias to the totals of `rows` activation rows, and writes the outputs that are no padding. */
export function writeTotals(product: Product, panel: u32, firstRow: u32, rows: u32, totals: usize): void {
  const width = product.w.rows;
  const first = panel * PANEL;
  const count = min(width - first, PANEL);
  const bias = product.bias;
  const line = vectors(4);
  let out = product.out + (firstRow * width + first) * 4;
  for (let row: u32 = 0; row < rows; row++, out += width * 4, totals += LINE) {
    if (count == PANEL) {
      for (let part: u32 = 0; part < unrolled(4); part++) line[part] = v128.load(totals, part * 16);
      if (bias) {
        for (let part: u32 = 0; part < unrolled(4); part++) {
          line[part] = f32x4.add(line[part], v128.load(bias + first * 4, part * 16));
        }
      }
      storeVectors(out, line, 4);
      continue;
    }
    for (let n: u32 = 0; n < count; n += 4) {
      let values = v128.load(totals + n * 4);
      if (bias) values = f32x4.add(values, v128.load(bias + (first + n) * 4));
      storeUpTo(out + n * 4, values, count - n);
    }
  }
}
