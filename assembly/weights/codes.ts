// How codes of 2 to 8 bits lie in a panel, with no bit to spare.
//
// A quad is four neighbouring columns. Decoded, a quad of four rows is one vector: each 32-bit lane is a row, and its four
// bytes are that row's four codes. Storing keeps every code in the byte where it will be needed, and lets several quads
// share the bytes of a line, so decoding takes only shifts and masks. Here is one byte of each line, from its lowest bit to
// its highest, with a digit for the quad that owns the bit. 32 columns take as many lines as a code has bits.
//
//   2 bits  00112233 44556677
//   3 bits  00011166 22233377 44455576
//   4 bits  00001111 22223333 44445555 66667777
//   5 bits  00000555 11111666 22222777 33333755 44444766
//   6 bits  00000033 11111133 22222233 44444477 55555577 66666677
//   8 bits  a line for each quad
//
// A code that is split over several lines is the exclusive or of those lines, each shifted into place and none masked. That
// drags in bits of other codes, which storeQuads cancels beforehand.
import { lookUp, onesOf, unrolled, vectors } from '../lanes';
import { LINE } from '../matrix';

/** A bit for each line that holds a part of the quad. */
// @inline
function linesOfQuad(bits: u32, quad: u32): u32 {
  if (bits == 6) return (quad % 4 < 3 ? 1 << (quad % 4) : 0b111) << ((quad / 4) * 3);
  if (quad < (8 / bits) * bits) return 1 << (quad / (8 / bits));
  if (bits == 3) return (1 << (quad - 6)) | 0b100;
  return quad < 7 ? 0b1001 << (quad - 5) : 0b11100;
}

/** The same for up to four quads from `first` on. */
// @inline
export function linesOfQuads(bits: u32, first: u32, count: u32): u32 {
  if (count == 0) return 0;
  const lastOne = linesOfQuad(bits, first + count - 1);
  if (count < 3) return linesOfQuad(bits, first) | lastOne;
  return linesOfQuad(bits, first) | linesOfQuad(bits, first + 1) | linesOfQuad(bits, first + count - 2) | lastOne;
}

/** Loads vector `part` of each line that has a bit in `wanted`. The 32 columns are at `at`. */
// @inline
export function loadLines(lines: v128[], wanted: u32, at: usize, part: u32): void {
  for (let line: u32 = 0; line < unrolled(8); line++) {
    if (wanted >> line == 0) break;
    if ((wanted >> line) & 1) lines[line] = v128.load(at, line * LINE + part * 16);
  }
}

// @inline
function shifted(bytes: v128, count: u32): v128 {
  return count == 0 ? bytes : i16x8.shr_u(bytes, count);
}

// @inline
function unmaskedCodes(bits: u32, lines: v128[], quad: u32): v128 {
  if (bits == 6) {
    const line = (quad / 4) * 3;
    if (quad % 4 < 3) return lines[line + (quad % 4)];
    return v128.xor(v128.xor(shifted(lines[line], 6), shifted(lines[line + 1], 4)), shifted(lines[line + 2], 2));
  }
  const perLine: u32 = 8 / bits;
  if (quad < perLine * bits) return shifted(lines[quad / perLine], (quad % perLine) * bits);
  if (bits == 3) return v128.xor(shifted(lines[quad - 6], 6), shifted(lines[2], 11 - quad));
  if (quad < 7) return v128.xor(shifted(lines[quad - 5], 5), shifted(lines[quad - 2], 3));
  return v128.xor(v128.xor(shifted(lines[2], 3), shifted(lines[3], 5)), shifted(lines[4], 4));
}

/** Quad 0 to 7 of 32 columns, for four rows, from the lines that it needs. */
// @inline
export function decodeQuad(bits: u32, lines: v128[], quad: u32): v128 {
  const codes = unmaskedCodes(bits, lines, quad);
  return bits == 8 ? codes : v128.and(codes, i8x16.splat(<i8>onesOf(bits)));
}

/** The same from memory: vector `part` of each line, counted from `at`. */
// @inline
export function codesOfQuad(bits: u32, at: usize, part: u32, quad: u32): v128 {
  const lines = vectors(8);
  loadLines(lines, linesOfQuad(bits, quad), at, part);
  return decodeQuad(bits, lines, quad);
}

/** The width of the fields in what `uncutPairs` shifts: a line itself for 2 and 4 bits, and otherwise a decoded quad. */
// @inline
export function fieldBits(bits: u32): u32 {
  return bits == 2 || bits == 4 ? bits : 8;
}

/**
 * Columns 0 and 2 of a quad (`odd` is 0) or its columns 1 and 3 (`odd` is 1), in 16 bits each. The fields above each code are
 * still in its lane, which saves a mask; matmul/dot.ts tells how the activations cancel them. `cutsFirst` masks the lowest field.
 */
// @inline
export function uncutPairs(bits: u32, lines: v128[], quad: u32, odd: u32, cutsFirst: bool): v128 {
  const width = fieldBits(bits);
  const perLine: u32 = 8 / width;
  const fields = width == 8 ? decodeQuad(bits, lines, quad) : lines[quad / perLine];
  const count = odd * 8 + (quad % perLine) * width;
  if (count > 0) return i16x8.shr_u(fields, count);
  return cutsFirst ? v128.and(fields, i16x8.splat(<i16>onesOf(width))) : fields;
}

/** Where the code of a column begins in its row's 32 bits of a line, for 2, 4 and 8 bits. */
// @inline
export function bitOfColumn(bits: u32, column: u32): u32 {
  return (column % 4) * 8 + (((column / 4) * bits) % 8);
}

/** Swaps the bits under `mask` with those `distance` above them. */
// @inline
function swapBits(words: v128, distance: u32, mask: i32): v128 {
  const difference = v128.and(v128.xor(words, i32x4.shr_u(words, distance)), i32x4.splat(mask));
  return v128.xor(v128.xor(words, difference), i32x4.shl(difference, distance));
}

/** From ONNX's order, where the codes of a word simply follow each other, to ours. At 8 bits and more the two agree. */
// @inline
export function fromColumnOrder(bits: u32, words: v128): v128 {
  if (bits == 2) return swapBits(swapBits(words, 6, 0x00cc00cc), 12, 0x0000f0f0);
  if (bits != 4) return words;
  return swapBits(lookUp(words, i8x16(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15)), 4, 0x00f000f0);
}

/** Flips spare bits of a line, `count` above those of `mask`, until that part of a split code decodes rightly. */
// @inline
function settle(bits: u32, at: usize, quads: usize, quad: u32, mask: u32, line: u32, count: u32): void {
  const lines = vectors(8);
  loadLines(lines, linesOfQuad(bits, quad), at, 0);
  const wrong = v128.and(
    v128.xor(unmaskedCodes(bits, lines, quad), v128.load(quads + quad * 16)),
    i8x16.splat(<i8>mask),
  );
  v128.store(at + line * LINE, v128.xor(v128.load(at + line * LINE), i16x8.shl(wrong, count)));
}

/** Stores the eight decoded quads at `quads`. The parts of split codes go in an order in which none disturbs an earlier one. */
// @inline
export function storeQuads(bits: u32, at: usize, quads: usize): void {
  const perLine: u32 = 8 / bits;
  for (let line: u32 = 0; line < unrolled(8); line++) {
    if (line == bits) break;
    const first = bits == 6 ? line + line / 3 : line * perLine;
    let bytes = v128.load(quads + first * 16);
    for (let field: u32 = 0; field < unrolled(3); field++) {
      if (field + 1 == perLine) break;
      bytes = v128.or(bytes, i16x8.shl(v128.load(quads + (first + field + 1) * 16), (field + 1) * bits));
    }
    v128.store(at + line * LINE, bytes);
  }
  if (bits == 3) {
    settle(3, at, quads, 7, 0b100, 2, 4);
    settle(3, at, quads, 6, 0b100, 2, 5);
    settle(3, at, quads, 6, 0b011, 0, 6);
    settle(3, at, quads, 7, 0b011, 1, 6);
  } else if (bits == 5) {
    settle(5, at, quads, 5, 0b11000, 3, 3);
    settle(5, at, quads, 6, 0b11000, 4, 3);
    settle(5, at, quads, 7, 0b00001, 3, 5);
    settle(5, at, quads, 7, 0b00010, 4, 4);
    settle(5, at, quads, 7, 0b11100, 2, 3);
    settle(5, at, quads, 5, 0b00111, 0, 5);
    settle(5, at, quads, 6, 0b00111, 1, 5);
  } else if (bits == 6) {
    for (let line: u32 = 0; line < unrolled(6); line++) {
      settle(6, at, quads, line < 3 ? 3 : 7, 0b11 << (2 * (line % 3)), line, 6 - 2 * (line % 3));
    }
  }
}
