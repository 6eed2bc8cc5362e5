// Small helpers for 128-bit vectors. A lane is one element of a vector: there are four floats in one, or two doubles.
//
// An array's length need not be a multiple of the lane count. Kernels load its last vector whole, which the allocator
// allows by leaving 64 readable bytes after every operand. They mask off the surplus lanes where those could reach a
// result, and never store past the end of an output.

/**
 * This is 1.5 · 2²³, where floats are exactly 1 apart. Adding it to a float of magnitude below 2²² therefore rounds
 * that to the nearest integer, with ties to even, and leaves the integer in the low bits of the sum.
 */
export const ROUNDER: f32 = 12582912;
export const TWO_TO_64: f64 = 4294967296.0 * 4294967296.0;

/** Marks the bound of a `for` loop that the build unrolls: see scripts/kernel-transform.js. */
// @inline
export function unrolled(count: u32): u32 {
  return count;
}

/** An array of vectors, at first zeros, that the build keeps in registers: see scripts/vector-arrays.js. */
export declare function vectors(count: u32): v128[];

/** A mask of the lowest `count` bits. */
// @inline
export function onesOf(count: u32): u32 {
  return (1 << count) - 1;
}

// @inline
export function ceilDiv(count: u32, step: u32): u32 {
  return (count + step - 1) / step;
}

/** a · b + c. The relaxed build may fuse the two operations, and so round once where simd128 rounds twice. */
// @inline
export function multiplyAdd(a: v128, b: v128, c: v128): v128 {
  if (ASC_FEATURE_RELAXED_SIMD) return f32x4.relaxed_madd(a, b, c);
  return f32x4.add(f32x4.mul(a, b), c);
}

/** A mask whose first `count` 32-bit lanes are all ones, and whose other lanes are zero. */
// @inline
export function firstLanes(count: i32): v128 {
  return i32x4.gt_s(i32x4.splat(count), i32x4(0, 1, 2, 3));
}

/** Loads four 32-bit lanes, and replaces those from `count` on with `filler`. */
// @inline
export function loadOr(at: usize, count: i32, filler: v128): v128 {
  const lanes = v128.load(at);
  return count >= 4 ? lanes : v128.bitselect(lanes, filler, firstLanes(count));
}

// @inline
export function loadOrZero(at: usize, count: i32): v128 {
  const lanes = v128.load(at);
  return count >= 4 ? lanes : v128.and(lanes, firstLanes(count));
}

/** Stores the first `bytes` bytes of a vector, fewer than 16. */
// @inline
export function storeBytes(at: usize, lanes: v128, bytes: i32): void {
  let rest = i64x2.extract_lane(lanes, 0);
  if (bytes & 8) {
    store<u64>(at, rest);
    rest = i64x2.extract_lane(lanes, 1);
    at += 8;
  }
  if (bytes & 4) {
    store<u32>(at, <u32>rest);
    rest >>= 32;
    at += 4;
  }
  if (bytes & 2) {
    store<u16>(at, <u16>rest);
    rest >>= 16;
    at += 2;
  }
  if (bytes & 1) store<u8>(at, <u8>rest);
}

/** Stores the first `count` 32-bit lanes, or all four. */
// @inline
export function storeUpTo(at: usize, lanes: v128, count: i32): void {
  if (count >= 4) v128.store(at, lanes);
  else storeBytes(at, lanes, count * 4);
}

// @inline
export function swapNeighbours(v: v128): v128 {
  return v128.shuffle<u32>(v, v, 1, 0, 3, 2);
}

// @inline
export function swapHalves(v: v128): v128 {
  return v128.shuffle<u32>(v, v, 2, 3, 0, 1);
}

/** One 32-bit lane in all four. */
// @inline
export function splatLane(v: v128, lane: u32): v128 {
  if (lane < 2) return lane == 0 ? v128.shuffle<u32>(v, v, 0, 0, 0, 0) : v128.shuffle<u32>(v, v, 1, 1, 1, 1);
  return lane == 2 ? v128.shuffle<u32>(v, v, 2, 2, 2, 2) : v128.shuffle<u32>(v, v, 3, 3, 3, 3);
}

/** Lane `lane` of each of four vectors. */
// @inline
export function transposed(a: v128, b: v128, c: v128, d: v128, lane: u32): v128 {
  const first = lane < 2 ? v128.shuffle<u32>(a, b, 0, 4, 1, 5) : v128.shuffle<u32>(a, b, 2, 6, 3, 7);
  const second = lane < 2 ? v128.shuffle<u32>(c, d, 0, 4, 1, 5) : v128.shuffle<u32>(c, d, 2, 6, 3, 7);
  return lane % 2 == 0 ? v128.shuffle<u64>(first, second, 0, 2) : v128.shuffle<u64>(first, second, 1, 3);
}

/** Every index is below 16, where all engines agree. */
// @inline
export function lookUp(table: v128, indices: v128): v128 {
  if (ASC_FEATURE_RELAXED_SIMD) return i8x16.relaxed_swizzle(table, indices);
  return i8x16.swizzle(table, indices);
}

/**
 * Stores two neighbouring vectors, `offset` bytes past `at`. V8's 256-bit pass starts from two such stores, and joins the
 * operations that feed them. It gives up if a store comes between the loads of the two, so both are computed before this.
 */
// @inline
export function storePair(at: usize, offset: u32, first: v128, second: v128): void {
  // If the lower one came first, V8 would keep that store as well, in case the upper one traps.
  v128.store(at, second, offset + 16);
  v128.store(at, first, offset);
}

/** Adds eight floats to those in memory. */
// @inline
export function addPairTo(at: usize, offset: u32, first: v128, second: v128): void {
  storePair(at, offset, f32x4.add(v128.load(at, offset), first), f32x4.add(v128.load(at, offset + 16), second));
}

/** Stores the first `count` vectors of an array, an even number. */
// @inline
export function storeVectors(at: usize, values: v128[], count: u32): void {
  for (let pair: u32 = 0; pair < unrolled(8); pair++) {
    if (2 * pair == count) break;
    storePair(at, pair * 32, values[2 * pair], values[2 * pair + 1]);
  }
}

/** The sum of four floats, in every lane. */
// @inline
export function sumAcross(v: v128): v128 {
  const pairs = f32x4.add(v, swapNeighbours(v));
  return f32x4.add(pairs, swapHalves(pairs));
}

// @inline
export function integerSumAcross(v: v128): v128 {
  const pairs = i32x4.add(v, swapNeighbours(v));
  return i32x4.add(pairs, swapHalves(pairs));
}

// @inline
export function maxAcross(v: v128): v128 {
  const pairs = f32x4.pmax(v, swapNeighbours(v));
  return f32x4.pmax(pairs, swapHalves(pairs));
}

// @inline
export function unsignedMaxAcross(v: v128): v128 {
  const pairs = i32x4.max_u(v, swapNeighbours(v));
  return i32x4.max_u(pairs, swapHalves(pairs));
}

// @inline
export function signedMaxAcross(v: v128): v128 {
  const pairs = i32x4.max_s(v, swapNeighbours(v));
  return i32x4.max_s(pairs, swapHalves(pairs));
}

/** Clears each float's sign. Compared as integers, the results are ordered like the magnitudes, with NaN the largest. */
// @inline
export function magnitudeBits(v: v128): v128 {
  return v128.and(v, i32x4.splat(0x7fffffff));
}

/** Loads one 32-bit value into every lane. scripts/tighten-loops.js turns this into a single instruction. */
// @inline
export function loadSplat(at: usize): v128 {
  return i32x4.splat(load<i32>(at));
}

/** Loads four unsigned bytes, and widens each to a 32-bit lane. */
// @inline
export function loadBytes(at: usize): v128 {
  return i32x4.extend_low_i16x8_u(v128.load8x8_u(at));
}

/** Gathers the low byte of each 32-bit lane of four vectors into one vector of 16 bytes. */
// @inline
export function lowBytes(a: v128, b: v128, c: v128, d: v128): v128 {
  const byte = i32x4.splat(0xff);
  return i8x16.narrow_i16x8_u(
    i16x8.narrow_i32x4_u(v128.and(a, byte), v128.and(b, byte)),
    i16x8.narrow_i32x4_u(v128.and(c, byte), v128.and(d, byte)),
  );
}

// @inline
export function clamp(v: v128, least: v128, most: v128): v128 {
  return f32x4.pmin(f32x4.pmax(v, least), most);
}

/** The first two floats of a vector as doubles. `widenHigh` gives the other two. */
// @inline
export function widenLow(v: v128): v128 {
  return f64x2.promote_low_f32x4(v);
}

// @inline
export function widenHigh(v: v128): v128 {
  return f64x2.promote_low_f32x4(swapHalves(v));
}

/** The sum of the four doubles in two vectors. */
// @inline
export function wideSum(low: v128, high: v128): f64 {
  const pair = f64x2.add(low, high);
  return f64x2.extract_lane(pair, 0) + f64x2.extract_lane(pair, 1);
}

/** Zeroes whole vectors. For a few of them this is far quicker than memory.fill, which leaves the module. */
// @inline
export function clear(at: usize, bytes: usize): void {
  for (const end = at + bytes; at < end; at += 16) v128.store(at, i32x4.splat(0));
}

/**
 * This is never true, as no address is so small, but V8 cannot know that. A branch on it between the steps of an
 * unrolled loop stops V8 from moving all their loads to the top, which would push the running sums out of registers.
 *
 * The branch should lead to code that uses the sums, as a `break` does. After a `return` nothing needs them, so V8 in Node 22 and
 * earlier puts off the arithmetic until after the last fence, and spills every load meanwhile.
 */
// @inline
export function fence(address: usize, step: u32): bool {
  return address == step + 1;
}
