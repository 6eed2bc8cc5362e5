// How the sums of a block start and end, in the one-row kernel and in the tile. For every output:
//
//   total += (f32(Σ x · code - zero · Σ x) · weight scale) · activation scale, block by block
import { multiplyAdd } from '../lanes';
import { SHORT, widen } from './dot';

/** The first or the last four of eight 16-bit zero points, as the sums of `form` hold theirs. */
// @inline
export function zerosFor(form: u32, eight: v128, last: bool): v128 {
  if (form != SHORT) return last ? i32x4.extend_high_i16x8_u(eight) : i32x4.extend_low_i16x8_u(eight);
  if (last) return v128.shuffle<u16>(eight, eight, 4, 4, 5, 5, 6, 6, 7, 7);
  return v128.shuffle<u16>(eight, eight, 0, 0, 1, 1, 2, 2, 3, 3);
}

// @inline
export function zeroPointTerm(form: u32, zeros: v128, minusSum: v128): v128 {
  return form == SHORT ? i16x8.mul(zeros, minusSum) : i32x4.mul(zeros, minusSum);
}

/** BYTE16 keeps a 32-bit sum in memory while its register holds 16-bit ones. */
// @inline
export function park(at: usize, sum: v128): v128 {
  v128.store(at, sum);
  return i16x8.splat(0);
}

// @inline
export function unpark(at: usize, narrowSums: v128): v128 {
  return i32x4.add(widen(narrowSums), v128.load(at));
}

/** The totals stay in memory, as x86 has registers only for the integer sums. */
// @inline
export function addBlock(form: u32, total: usize, sum: v128, weightScales: v128, scale: v128): void {
  const scaled = f32x4.mul(f32x4.convert_i32x4_s(form == SHORT ? widen(sum) : sum), weightScales);
  v128.store(total, multiplyAdd(scaled, scale, v128.load(total)));
}
