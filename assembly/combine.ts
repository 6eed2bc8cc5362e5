// The arithmetic that is rarer than add and mul: out[r][i] = a[r][i] ∘ b[i]. `out` may be `a`.
// A minimum or maximum with a NaN is NaN.
import { loadSplat, storeUpTo } from './lanes';
import { elementsIn } from './stretch';

// @shared
export const enum CombineCode {
  sub,
  div,
  min,
  max,
}

// @shared
@unmanaged
export class Combination {
  op: CombineCode;
  length: u32;
  /** The length of b. */
  cols: u32;
  /** The elements of a unit of work: a row, or a stretch where b is as long as a or has one element. */
  unit: u32;
  a: usize;
  b: usize;
  out: usize;
}

export function combine(begin: u32, end: u32, _scratch: usize, job: Combination): void {
  const op = job.op;
  const isScalar = job.cols == 1;
  for (let unit = begin; unit < end; unit++) {
    const start = unit * job.unit * 4;
    const a = job.a + start;
    const b = job.cols == job.length ? job.b + start : job.b;
    const out = job.out + start;
    for (
      let left: i32 = elementsIn(unit, unit + 1, job.unit, job.length), at: usize = 0;
      left > 0;
      left -= 4, at += 16
    ) {
      const x = v128.load(a + at);
      const y = isScalar ? loadSplat(b) : v128.load(b + at);
      let result: v128;
      if (op == CombineCode.sub) result = f32x4.sub(x, y);
      else if (op == CombineCode.div) result = f32x4.div(x, y);
      else if (op == CombineCode.min) result = f32x4.min(x, y);
      else result = f32x4.max(x, y);
      storeUpTo(out + at, result, left);
    }
  }
}
