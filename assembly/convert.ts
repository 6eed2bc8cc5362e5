// Between element types, four at a time. To a float type: one rounding, ties to even. Float to integer: truncates and
// saturates, and NaN gives 0. Integer to integer: saturates.
import { floatToBfloat, floatToHalf, halfToFloat } from './halves';
import { loadBytes, storeBytes } from './lanes';

// In the order of ELEMENT_TYPES in src/runtime/elements.ts.
const F32 = 0;
const F16 = 1;
const BF16 = 2;
const I32 = 3;
const I8 = 4;

// @inline
function bytesOf(type: i32): i32 {
  return type == F32 || type == I32 ? 4 : type >= I8 ? 1 : 2;
}

/** As f32 or as i32. */
// @inline
function loadFour(type: i32, at: usize): v128 {
  if (type == F16) return halfToFloat(v128.load16x4_u(at));
  if (type == BF16) return i32x4.shl(v128.load16x4_u(at), 16);
  if (type == I8) return i32x4.extend_low_i16x8_s(v128.load8x8_s(at));
  return type > I8 ? loadBytes(at) : v128.load(at);
}

/** Folds the bits that f32 would round off into one, so that rounding on to bfloat16 sees them and is the only rounding. */
// @inline
function keepSticky(integers: v128): v128 {
  const byte = i32x4.splat(0xff);
  const sticky = v128.andnot(i32x4.splat(0x100), i32x4.eq(v128.and(integers, byte), i32x4.splat(0)));
  const large = i32x4.gt_u(i32x4.abs(integers), i32x4.splat(1 << 24));
  return v128.bitselect(v128.or(v128.andnot(integers, byte), sticky), integers, large);
}

// @inline
function narrowTo(type: i32, lanes: v128): v128 {
  if (type == F32 || type == I32) return lanes;
  if (type < I32) {
    const halves = type == F16 ? floatToHalf(lanes) : floatToBfloat(lanes);
    return i16x8.narrow_i32x4_u(halves, halves);
  }
  const shorts = i16x8.narrow_i32x4_s(lanes, lanes);
  return type == I8 ? i8x16.narrow_i16x8_s(shorts, shorts) : i8x16.narrow_i16x8_u(shorts, shorts);
}

// @inline
function convertAll(from: i32, to: i32, length: u32, x: usize, out: usize): void {
  const step = 4 * bytesOf(to);
  for (const end = out + length * bytesOf(to); out < end; x += 4 * bytesOf(from), out += step) {
    let lanes = loadFour(from, x);
    if (from < I32 && to >= I32) lanes = i32x4.trunc_sat_f32x4_s(lanes);
    if (from >= I32 && to < I32) lanes = f32x4.convert_i32x4_s(to == BF16 ? keepSticky(lanes) : lanes);
    lanes = narrowTo(to, lanes);
    const bytes = <i32>min<usize>(step, end - out);
    if (bytes == 16) v128.store(out, lanes);
    else if (bytes == 8) v128.store64_lane(out, lanes, 0);
    else storeBytes(out, lanes, bytes);
  }
}

export function convert(from: i32, to: i32, length: u32, x: usize, out: usize): void {
  // Loading a model goes through the first two, which get loops without a choice in them.
  if (from == BF16 && to == F32) convertAll(BF16, F32, length, x, out);
  else if (from == F16 && to == F32) convertAll(F16, F32, length, x, out);
  else if (from == to) memory.copy(out, x, length * bytesOf(to));
  else convertAll(from, to, length, x, out);
}
