// What the matmul kernels share. Each computes out[m, n] = Σₖ x[m, k] · w[n, k] + bias[n] for a range of panels, summing
// into totals of [activation row][16 outputs] floats in its scratch.
import { storeUpTo } from '../lanes';
import { LINE, Matrix, PANEL } from '../matrix';

/** Written by src/ops/matmul-float.ts and matmul-integer.ts. */
@unmanaged
export class Product {
  w: Matrix;
  m: u32;
  /** Activations: floats, or as activations.ts prepares them. */
  x: usize;
  /** 0 for none. */
  bias: usize;
  out: usize;
  /** The form of the integer dot product. */
  form: u32;
  /** How many blocks the integer tiles unpack at once. */
  runBlocks: u32;
}

/** Adds the bias to the totals of `rows` activation rows, and writes the outputs that are no padding. */
export function writeTotals(product: Product, panel: u32, firstRow: u32, rows: u32, totals: usize): void {
  const width = product.w.rows;
  const first = panel * PANEL;
  const count = min(width - first, PANEL);
  const bias = product.bias;
  let out = product.out + (firstRow * width + first) * 4;
  for (let row: u32 = 0; row < rows; row++, out += width * 4, totals += LINE) {
    for (let n: u32 = 0; n < count; n += 4) {
      let values = v128.load(totals + n * 4);
      if (bias) values = f32x4.add(values, v128.load(bias + (first + n) * 4));
      storeUpTo(out + n * 4, values, count - n);
    }
  }
}
