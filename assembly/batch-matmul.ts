// Products of matrices that are not packed: out[i][m, n] = Σₖ a[i][m, k] · b[i][k, n], added up in the order of k.
//
// A unit of work is a strip of 16 columns of one product. The last strip of a row reads up to 15 floats past it, and
// stores nothing of what those lanes give.
import { ceilDiv, loadSplat, multiplyAdd, storeUpTo, unrolled, vectors } from './lanes';

// @shared
export const BATCH_STRIP: u32 = 16;

// @shared
@unmanaged
export class BatchProduct {
  m: u32;
  k: u32;
  n: u32;
  a: usize;
  b: usize;
  out: usize;
}

/** One or two rows of a strip, whose sums stay in registers. */
// @inline
function multiplyRows(rows: u32, k: u32, n: u32, a: usize, b: usize, out: usize, cols: i32): void {
  const sums = vectors(8);
  const factors = vectors(2);
  for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = f32x4.splat(0);
  for (const end = a + k * 4; a < end; a += 4, b += n * 4) {
    for (let row: u32 = 0; row < unrolled(2); row++) if (row < rows) factors[row] = loadSplat(a + row * k * 4);
    for (let part: u32 = 0; part < unrolled(4); part++) {
      const values = v128.load(b, part * 16);
      for (let row: u32 = 0; row < unrolled(2); row++) {
        if (row < rows) sums[row * 4 + part] = multiplyAdd(factors[row], values, sums[row * 4 + part]);
      }
    }
  }
  for (let i: u32 = 0; i < unrolled(8); i++) {
    const left = cols - i32(i % 4) * 4;
    if (i / 4 < rows && left > 0) storeUpTo(out + (i / 4) * n * 4 + (i % 4) * 16, sums[i], left);
  }
}

export function batchMatmul(begin: u32, end: u32, _scratch: usize, job: BatchProduct): void {
  const m = job.m;
  const k = job.k;
  const n = job.n;
  const strips = ceilDiv(n, BATCH_STRIP);
  for (let unit = begin; unit < end; unit++) {
    const product = unit / strips;
    const col = (unit % strips) * BATCH_STRIP;
    const b = job.b + (product * k * n + col) * 4;
    for (let row: u32 = 0; row < m; row += 2) {
      const a = job.a + (product * m + row) * k * 4;
      const out = job.out + ((product * m + row) * n + col) * 4;
      if (row + 1 < m) multiplyRows(2, k, n, a, b, out, n - col);
      else multiplyRows(1, k, n, a, b, out, n - col);
    }
  }
}
