// How a block's integer sum becomes part of a result, in the one-row kernel and in the tile alike. For every output, block by block:
//
//   total += (f32(Σ x · (code - zero point)) · weight scale + weight offset · Σ x) · activation scale
//
// The totals stay in memory, because the registers are full of integer accumulators.
import { multiplyAdd } from '../lanes';
import { numberOf, One, Two } from '../numbers';
import { DotForm, formOf, isNarrow, widen } from './dot';

// The commonest blocks are one slice long. They get kernels of their own, with no loop or test for the slices of a block.
export type OneSlice = One;
export type AnySlices = Two;

// @inline
export function isOneSlice<Blocks>(): bool {
  return numberOf<Blocks>() == 1;
}

/** Whether an accumulator begins as the zero point's term and then takes a whole block. If not, the term joins after each slice. */
// @inline
export function startsWithTerm<Form, Blocks>(): bool {
  return formOf<Form>() == DotForm.wide ? !isOneSlice<Blocks>() : !isNarrow(formOf<Form>());
}

/** The term of zero points that differ by output. A narrow form has one for each half of a lane. */
// @inline
export function zeroTerm(form: DotForm, zeroPoints: v128, minusSums: v128): v128 {
  return isNarrow(form) ? i16x8.mul(zeroPoints, minusSums) : i32x4.mul(zeroPoints, minusSums);
}

/** Ends a slice: adds a term to an accumulator, and gives 32-bit sums. */
// @inline
export function withTerm(form: DotForm, sums: v128, term: v128): v128 {
  return isNarrow(form) ? widen(form, i16x8.add(sums, term)) : i32x4.add(sums, term);
}

/** Vector 0 to 3 of a block's 16 zero points, as the accumulators of a form hold their sums. */
// @inline
export function zeroPointsOf(form: DotForm, zeros: v128, part: u32): v128 {
  const eight = part < 2 ? i16x8.extend_low_i8x16_u(zeros) : i16x8.extend_high_i8x16_u(zeros);
  if (!isNarrow(form)) return part % 2 == 0 ? i32x4.extend_low_i16x8_u(eight) : i32x4.extend_high_i16x8_u(eight);
  if (part % 2 == 0) return v128.shuffle<u16>(eight, eight, 0, 0, 1, 1, 2, 2, 3, 3);
  return v128.shuffle<u16>(eight, eight, 4, 4, 5, 5, 6, 6, 7, 7);
}

/** `index` counts vectors, and is a constant. */
// @inline
function addScaled(totals: usize, index: u32, block: v128, activationScale: v128): void {
  v128.store(totals, multiplyAdd(block, activationScale, v128.load(totals, index * 16)), index * 16);
}

// @inline
export function addBlock(totals: usize, index: u32, sum: v128, scales: v128, activationScale: v128): void {
  addScaled(totals, index, f32x4.mul(f32x4.convert_i32x4_s(sum), scales), activationScale);
}

// @inline
export function addOffsetBlock(
  totals: usize,
  index: u32,
  sum: v128,
  scales: v128,
  offsets: v128,
  activationScale: v128,
  activationSum: v128,
): void {
  const block = multiplyAdd(offsets, activationSum, f32x4.mul(f32x4.convert_i32x4_s(sum), scales));
  addScaled(totals, index, block, activationScale);
}
