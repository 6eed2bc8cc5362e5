// ggml's blocks to the planes of a BlockQuantized, with every weight kept exactly. d, m and dmin are half floats.
//
//   type  bytes  layout                                  weight                  becomes
//   Q4_0  18     d, qs[16]                               d · (q - 8)             4 bits
//   Q4_1  20     d, m, qs[16]                            d · q + m               4 bits, zero point 0, offsets
//   Q5_0  22     d, qh[4], qs[16]                        d · (q - 16)            8 bits
//   Q5_1  24     d, m, qh[4], qs[16]                     d · q + m               8 bits, offsets
//   Q8_0  34     d, qs[32]                               d · q                   8 bits
//   Q4_K  144    d, dmin, S[12], qs[128]                 d · sc · q - dmin · mn  4 bits, zero point 0, offsets
//   Q5_K  176    d, dmin, S[12], qh[32], qs[128]         the same                8 bits, offsets
//   Q6_K  210    ql[128], qh[64], sc[16], d              d · sc · (q - 32)       8 bits, in blocks of 16
//
// 8-bit codes are shifted to the default zero point of 128.
import { halfToFloat } from '../halves';
import { joinPairs } from './codes';

const Q4_0 = 2;
const Q4_1 = 3;
const Q5_0 = 6;
const Q5_1 = 7;
const Q8_0 = 8;
const Q4_K = 12;
const Q5_K = 13;

// @inline
function loadHalf(at: usize): v128 {
  return halfToFloat(i32x4.splat(load<u16>(at)));
}

/** `width` bits of each of 16 bytes, from bit `shift` up. */
// @inline
function fieldsAt(at: usize, shift: u32, width: u32): v128 {
  const ones: u32 = (1 << width) - 1;
  return v128.and(i16x8.shr_u(v128.load(at), shift), i8x16.splat(<i8>ones));
}

/** 16 in byte i where bit i of the 16 at `at` is set. */
// @inline
function fifthBits(at: usize): v128 {
  const bytes = i8x16.swizzle(v128.load16_splat(at), i32x4(0, 0, 0x01010101, 0x01010101));
  const bit = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128);
  return v128.and(i8x16.eq(v128.and(bytes, bit), bit), i8x16.splat(16));
}

// @inline
function storeCentred(at: usize, codes: v128, zeroPoint: i32): void {
  v128.store(at, i8x16.add(codes, i8x16.splat(<i8>(128 - zeroPoint))));
}

function importSmall(type: i32, block: usize, data: usize, scales: usize, offsets: usize): void {
  v128.store32_lane(scales, loadHalf(block), 0);
  block += 2;
  if (type == Q4_1 || type == Q5_1) {
    v128.store32_lane(offsets, loadHalf(block), 0);
    block += 2;
  }
  if (type == Q4_0 || type == Q4_1) {
    v128.store(data, joinPairs(fieldsAt(block, 0, 4), fieldsAt(block, 4, 4), 4));
    return;
  }
  for (let half: u32 = 0; half < 2; half++, data += 16) {
    if (type == Q8_0) storeCentred(data, v128.load(block + half * 16), 0);
    else
      storeCentred(data, v128.or(fieldsAt(block + 4, half * 4, 4), fifthBits(block + half * 2)), type == Q5_0 ? 16 : 0);
  }
}

function importWithMinimums(type: i32, block: usize, data: usize, scales: usize, offsets: usize): void {
  const d = f32x4.extract_lane(loadHalf(block), 0);
  const dmin = f32x4.extract_lane(loadHalf(block + 2), 0);
  for (let j: u32 = 0; j < 8; j++) {
    const sixes = block + 4 + (j % 4);
    let scale: u32 = load<u8>(sixes);
    let minimum: u32 = load<u8>(sixes + 4);
    if (j >= 4) {
      const lows: u32 = load<u8>(sixes + 8);
      scale = (lows & 15) | ((scale >> 6) << 4);
      minimum = (lows >> 4) | ((minimum >> 6) << 4);
    }
    store<f32>(scales + j * 4, d * <f32>(scale & 63));
    store<f32>(offsets + j * 4, -(dmin * <f32>(minimum & 63)));

    const nibbles = block + (type == Q4_K ? 16 : 48) + (j / 2) * 32;
    const first = fieldsAt(nibbles, (j % 2) * 4, 4);
    const second = fieldsAt(nibbles + 16, (j % 2) * 4, 4);
    if (type == Q4_K) {
      v128.store(data + j * 16, joinPairs(first, second, 4));
    } else {
      storeCentred(data + j * 32, v128.or(first, i16x8.shl(fieldsAt(block + 16, j, 1), 4)), 0);
      storeCentred(data + j * 32 + 16, v128.or(second, i16x8.shl(fieldsAt(block + 32, j, 1), 4)), 0);
    }
  }
}

function importSixBits(block: usize, data: usize, scales: usize): void {
  const d = f32x4.extract_lane(loadHalf(block + 208), 0);
  for (let j: u32 = 0; j < 16; j++) {
    const half = j / 8;
    const quarter = (j % 8) / 2;
    const lane = (j % 2) * 16;
    const lows = fieldsAt(block + half * 64 + (quarter % 2) * 32 + lane, (quarter / 2) * 4, 4);
    const highs = fieldsAt(block + 128 + half * 32 + lane, quarter * 2, 2);
    storeCentred(data + j * 16, v128.or(lows, i16x8.shl(highs, 4)), 32);
    store<f32>(scales + j * 4, d * <f32>load<i8>(block + 192 + j));
  }
}

/** `type` is ggml's number for it. The steps are the bytes that one of its blocks takes in the source and in the planes. */
export function importGgml(
  type: i32,
  count: u32,
  source: usize,
  sourceStep: u32,
  data: usize,
  dataStep: u32,
  scales: usize,
  offsets: usize,
  itemStep: u32,
): void {
  for (; count > 0; count--, source += sourceStep, data += dataStep, scales += itemStep, offsets += itemStep) {
    if (type <= Q8_0) importSmall(type, source, data, scales, offsets);
    else if (type <= Q5_K) importWithMinimums(type, source, data, scales, offsets);
    else importSixBits(source, data, scales);
  }
}
