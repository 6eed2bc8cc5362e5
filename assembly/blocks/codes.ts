// Codes of one byte each, to the ONNX layout: the first code of a byte in its lowest bits.

/** Joins each pair of neighbouring `bits`-wide codes in a byte: 32 bytes become 16. */
// @inline
export function joinPairs(first: v128, second: v128, bits: u32): v128 {
  const byte = i16x8.splat(0xff);
  return i8x16.narrow_i16x8_u(
    v128.and(v128.or(first, i16x8.shr_u(first, 8 - bits)), byte),
    v128.and(v128.or(second, i16x8.shr_u(second, 8 - bits)), byte),
  );
}

/** Stores 16 codes in 2 · bits bytes. */
// @inline
export function storeCodes(at: usize, codes: v128, bits: u32): void {
  if (bits == 8) {
    v128.store(at, codes);
  } else if (bits == 4) {
    v128.store64_lane(at, joinPairs(codes, codes, 4), 0);
  } else {
    const pairs = joinPairs(codes, codes, 2);
    v128.store32_lane(at, joinPairs(pairs, pairs, 4), 0);
  }
}
