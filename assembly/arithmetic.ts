// The sum and the product of two arrays, element by element: out[r][i] = a[r][i] + b[i], or a[r][i] · b[i].
// Two arrays of one length are a single row. `out` may be `a`.
import { loadSplat, storeUpTo, unrolled, vectors } from './lanes';
import { elementsIn } from './stretch';

// @shared
@unmanaged
export class Arithmetic {
  length: u32;
  /** The length of b. */
  cols: u32;
  /** The elements of a unit of work: whole rows, unless there is only one. */
  unit: u32;
  a: usize;
  b: usize;
  out: usize;
}

// @inline
function combine(isProduct: bool, a: v128, b: v128): v128 {
  return isProduct ? f32x4.mul(a, b) : f32x4.add(a, b);
}

// @inline
function combineRows(isProduct: bool, rows: u32, cols: i32, a: usize, b: usize, out: usize): void {
  if (cols == 1) {
    // Rows of one element would leave three lanes idle, so that element goes into every lane.
    const scalar = loadSplat(b);
    for (let left: i32 = rows; left > 0; left -= 4, a += 16, out += 16) {
      storeUpTo(out, combine(isProduct, v128.load(a), scalar), left);
    }
    return;
  }
  for (; rows > 0; rows--, a += cols * 4, out += cols * 4) {
    let left = cols;
    let at: usize = 0;
    for (; left >= 16; left -= 16, at += 64) {
      // All are worked out before any is stored, so that V8 can join them in pairs.
      const results = vectors(4);
      const first = a + at;
      const second = b + at;
      const to = out + at;
      for (let i = 0; i < unrolled(4); i++) {
        results[i] = combine(isProduct, v128.load(first, i * 16), v128.load(second, i * 16));
      }
      for (let i = 0; i < unrolled(4); i++) v128.store(to, results[i], i * 16);
    }
    for (; left > 0; left -= 4, at += 16) {
      storeUpTo(out + at, combine(isProduct, v128.load(a + at), v128.load(b + at)), left);
    }
  }
}

// @inline
function combineUnits(isProduct: bool, begin: u32, end: u32, job: Arithmetic): void {
  const count = elementsIn(begin, end, job.unit, job.length);
  const at = begin * job.unit * 4;
  const repeats = job.cols < job.length;
  const cols = repeats ? job.cols : count;
  combineRows(isProduct, count / cols, cols, job.a + at, repeats ? job.b : job.b + at, job.out + at);
}

export function add(begin: u32, end: u32, _scratch: usize, job: Arithmetic): void {
  combineUnits(false, begin, end, job);
}

export function mul(begin: u32, end: u32, _scratch: usize, job: Arithmetic): void {
  combineUnits(true, begin, end, job);
}
