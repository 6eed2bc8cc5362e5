// How a block's integer sum becomes part of a result, in the one-row kernel and in the tile alike. For every output, block by block:
//
//   total += (f32(Σ x · (code - zero point)) · weight scale + weight offset · Σ x) · activation scale
//
// The totals stay in memory, because the registers are full of integer accumulators.
import { multiplyAdd } from '../lanes';
import { DotForm, isNarrow } from './dot';

/** Vector 0 to 3 of a block's 16 zero points, as the accumulators of a form hold their sums. */
// @inline
export function zeroPointsAt(form: DotForm, zeros: usize, part: u32): v128 {
  const eight = v128.load8x8_u(zeros + (part / 2) * 8);
  if (!isNarrow(form)) return part % 2 == 0 ? i32x4.extend_low_i16x8_u(eight) : i32x4.extend_high_i16x8_u(eight);
  if (part % 2 == 0) return v128.shuffle<u16>(eight, eight, 0, 0, 1, 1, 2, 2, 3, 3);
  return v128.shuffle<u16>(eight, eight, 4, 4, 5, 5, 6, 6, 7, 7);
}

// @inline
export function addBlock(total: usize, sum: v128, scales: v128, activationScale: v128): void {
  v128.store(total, multiplyAdd(f32x4.mul(f32x4.convert_i32x4_s(sum), scales), activationScale, v128.load(total)));
}

// @inline
export function addOffsetBlock(
  total: usize,
  sum: v128,
  scales: v128,
  offsets: v128,
  activationScale: v128,
  activationSum: v128,
): void {
  const block = multiplyAdd(offsets, activationSum, f32x4.mul(f32x4.convert_i32x4_s(sum), scales));
  v128.store(total, multiplyAdd(block, activationScale, v128.load(total)));
}
