// Conversion between element types, four elements at a time.
//
// A conversion to a float type rounds once, with ties to even. A float becomes an integer by truncation, and NaN becomes
// 0. A value beyond an integer type's range saturates: it becomes the nearest value that the type has.
import { floatToBfloat, floatToHalf, halfToFloat } from './halves';
import { loadBytes, storeBytes } from './lanes';
import { elementsIn, STRETCH } from './stretch';

// @shared
export const enum ElementCode {
  f32,
  f16,
  bf16,
  i32,
  i8,
  u8,
}

// @inline
function bytesOf(type: ElementCode): i32 {
  return type == ElementCode.f32 || type == ElementCode.i32 ? 4 : type >= ElementCode.i8 ? 1 : 2;
}

/** Loads four elements, and widens floats to f32 and integers to i32. */
// @inline
function loadFour(type: ElementCode, at: usize): v128 {
  if (type == ElementCode.f16) return halfToFloat(v128.load16x4_u(at));
  if (type == ElementCode.bf16) return i32x4.shl(v128.load16x4_u(at), 16);
  if (type == ElementCode.i8) return i32x4.extend_low_i16x8_s(v128.load8x8_s(at));
  return type > ElementCode.i8 ? loadBytes(at) : v128.load(at);
}

/**
 * An i32 reaches bfloat16 by way of f32, and rounding twice can give the wrong neighbour. So the low bits that f32
 * would round away are replaced by one sticky bit, set if any of them was. The step to f32 is then exact.
 */
// @inline
function keepSticky(integers: v128): v128 {
  const byte = i32x4.splat(0xff);
  const sticky = v128.andnot(i32x4.splat(0x100), i32x4.eq(v128.and(integers, byte), i32x4.splat(0)));
  const large = i32x4.gt_u(i32x4.abs(integers), i32x4.splat(1 << 24));
  return v128.bitselect(v128.or(v128.andnot(integers, byte), sticky), integers, large);
}

// @inline
function narrowTo(type: ElementCode, lanes: v128): v128 {
  if (type == ElementCode.f32 || type == ElementCode.i32) return lanes;
  if (type < ElementCode.i32) {
    const halves = type == ElementCode.f16 ? floatToHalf(lanes) : floatToBfloat(lanes);
    return i16x8.narrow_i32x4_u(halves, halves);
  }
  const shorts = i16x8.narrow_i32x4_s(lanes, lanes);
  return type == ElementCode.i8 ? i8x16.narrow_i16x8_s(shorts, shorts) : i8x16.narrow_i16x8_u(shorts, shorts);
}

// @inline
function convertAll(from: ElementCode, to: ElementCode, length: u32, x: usize, out: usize): void {
  const step = 4 * bytesOf(to);
  for (const end = out + length * bytesOf(to); out < end; x += 4 * bytesOf(from), out += step) {
    let lanes = loadFour(from, x);
    if (from < ElementCode.i32 && to >= ElementCode.i32) lanes = i32x4.trunc_sat_f32x4_s(lanes);
    if (from >= ElementCode.i32 && to < ElementCode.i32)
      lanes = f32x4.convert_i32x4_s(to == ElementCode.bf16 ? keepSticky(lanes) : lanes);
    lanes = narrowTo(to, lanes);
    const bytes = <i32>min<usize>(step, end - out);
    if (bytes == 16) v128.store(out, lanes);
    else if (bytes == 8) v128.store64_lane(out, lanes, 0);
    else storeBytes(out, lanes, bytes);
  }
}

// @shared
@unmanaged
export class Conversion {
  from: ElementCode;
  to: ElementCode;
  length: u32;
  x: usize;
  out: usize;
}

export function convert(begin: u32, end: u32, _scratch: usize, job: Conversion): void {
  const from = job.from;
  const to = job.to;
  const length = elementsIn(begin, end, STRETCH, job.length);
  const x = job.x + begin * STRETCH * bytesOf(from);
  const out = job.out + begin * STRETCH * bytesOf(to);
  // Loading a model uses the first two conversions. Constant types give each of them a loop with no branches on type.
  if (from == ElementCode.bf16 && to == ElementCode.f32) convertAll(ElementCode.bf16, ElementCode.f32, length, x, out);
  else if (from == ElementCode.f16 && to == ElementCode.f32)
    convertAll(ElementCode.f16, ElementCode.f32, length, x, out);
  else if (from == to) memory.copy(out, x, length * bytesOf(to));
  else convertAll(from, to, length, x, out);
}
