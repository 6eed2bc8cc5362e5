// A strided copy: out[i, j, ...] = x[i · strides[0] + j · strides[1] + ...]. A unit of work is a row of the last axis.
import { loadSplat, storeUpTo } from './lanes';

// @shared
@unmanaged
export class Rearrangement {
  /** Where the first element of the result lies. */
  x: usize;
  out: usize;
  /** The size of the last axis, and its stride in bytes. */
  cols: u32;
  step: i32;
  /** The same two words for each other axis, the innermost first. */
  axes: usize;
  axisCount: u32;
}

export function rearrange(begin: u32, end: u32, _scratch: usize, job: Rearrangement): void {
  const step = job.step;
  for (let row = begin; row < end; row++) {
    let from = job.x;
    for (let axis: u32 = 0, rest = row; axis < job.axisCount; axis++) {
      const size = load<u32>(job.axes + axis * 8);
      from += (rest % size) * load<i32>(job.axes + axis * 8, 4);
      rest /= size;
    }
    let to = job.out + row * job.cols * 4;
    let left: i32 = job.cols;
    if (step == 4) for (; left > 0; left -= 4, from += 16, to += 16) storeUpTo(to, v128.load(from), left);
    else if (step == 0) for (; left > 0; left -= 4, to += 16) storeUpTo(to, loadSplat(from), left);
    else for (; left > 0; left--, from += step, to += 4) store<u32>(to, load<u32>(from));
  }
}
