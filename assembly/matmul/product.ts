// What the matmul kernels share. Each computes out[m, n] = Σₖ x[m, k] · w[n, k] + bias[n] for a range of panels. It sums into
// totals in its scratch, a line of floats for each activation row, and writes them out at the end.
import { storeUpTo, unrolled } from '../lanes';
import { LINE, Matrix, PANEL } from '../matrix';
import { DotForm } from './dot';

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
  /** The activation rows that a kernel takes at once: 1, 2 or 4. The fields after this one are for int8 activations. */
  tileRows: u32;
  /** The activations as activations.ts prepares them. */
  prepared: usize;
  /** How each row's scale and zero point are chosen, or -1 for a scale in each block. */
  dialect: i32;
  form: DotForm;
  /** 0x80 where codes of 8 bits must become signed for the dot product, and otherwise 0. */
  flip: u32;
  /** 16 or 32. */
  sliceColumns: u32;
  runBlocks: u32;
  /** The bytes of a row's prepared activations: in a whole run, and in all. */
  runBytes: u32;
  rowBytes: u32;
  /** The address of another product of the same prepared activations, or 0. */
  next: usize;
}

/** Adds the bias to the totals of `rows` activation rows, and writes the outputs that are no padding. */
export function writeTotals(product: Product, panel: u32, firstRow: u32, rows: u32, totals: usize): void {
  const width = product.w.rows;
  const first = panel * PANEL;
  const count = min(width - first, PANEL);
  const bias = product.bias;
  let out = product.out + (firstRow * width + first) * 4;
  for (let row: u32 = 0; row < rows; row++, out += width * 4, totals += LINE) {
    if (count == PANEL && !bias) {
      for (let part: u32 = 0; part < unrolled(4); part++) v128.store(out, v128.load(totals, part * 16), part * 16);
      continue;
    }
    for (let n: u32 = 0; n < count; n += 4) {
      let values = v128.load(totals + n * 4);
      if (bias) values = f32x4.add(values, v128.load(bias + (first + n) * 4));
      storeUpTo(out + n * 4, values, count - n);
    }
  }
}
