// The inner loops of attention, for one row of queries or two. `list` holds the byte offsets of the visible keys, which
// are also those of their values. A row's results have the same bits alone as in a pair.
import { fence, loadOrZero, loadSplat, multiplyAdd, unrolled } from '../lanes';

// As type arguments they make the compiler emit one function for each count of rows.
export type OneRow = u8;
export type TwoRows = u16;

/** Lane i is the sum of the lanes of vector i. */
// @inline
function sumEach(a: v128, b: v128, c: v128, d: v128): v128 {
  const ab = f32x4.add(v128.shuffle<u32>(a, b, 0, 4, 1, 5), v128.shuffle<u32>(a, b, 2, 6, 3, 7));
  const cd = f32x4.add(v128.shuffle<u32>(c, d, 0, 4, 1, 5), v128.shuffle<u32>(c, d, 2, 6, 3, 7));
  return f32x4.add(v128.shuffle<u64>(ab, cd, 0, 2), v128.shuffle<u64>(ab, cd, 1, 3));
}

/**
 * scores[i] = (q · key i) · scale for i in [begin, end), four keys at a time. Queries are padded with zeros to whole vectors.
 * The second row's query and scores are `rowStep` bytes after the first's.
 */
export function scoreKeys<Rows>(
  q: usize,
  scores: usize,
  rowStep: u32,
  k: usize,
  list: usize,
  begin: u32,
  end: u32,
  headDim: u32,
  scale: f32,
): void {
  const pair = sizeof<Rows>() == 2;
  const secondQ = q + rowStep;
  for (let i = begin; i < end; i += 4) {
    const key0 = k + load<u32>(list + i * 4);
    const key1 = k + load<u32>(list + i * 4 + 4);
    const key2 = k + load<u32>(list + i * 4 + 8);
    const key3 = k + load<u32>(list + i * 4 + 12);
    let s00 = f32x4.splat(0);
    let s01 = s00;
    let s02 = s00;
    let s03 = s00;
    let s10 = s00;
    let s11 = s00;
    let s12 = s00;
    let s13 = s00;
    let at: usize = 0;
    // Pass 0 takes four vectors in a turn, pass 1 the whole vectors that are left, and pass 2 the rest of a head.
    for (let pass = 0; pass < unrolled(3); pass++) {
      const stop = (pass == 0 ? headDim & ~15 : pass == 1 ? headDim & ~3 : headDim) * 4;
      for (; at < stop; at += pass == 0 ? 64 : 16) {
        const count = pass == 2 ? headDim & 3 : 4;
        const upper = q + at;
        const lower = secondQ + at;
        const at0 = key0 + at;
        const at1 = key1 + at;
        const at2 = key2 + at;
        const at3 = key3 + at;
        for (let step: u32 = 0; step < unrolled(4); step++) {
          const q0 = v128.load(upper + step * 16);
          const q1 = pair ? v128.load(lower + step * 16) : q0;
          const k0 = loadOrZero(at0 + step * 16, count);
          s00 = multiplyAdd(q0, k0, s00);
          if (pair) s10 = multiplyAdd(q1, k0, s10);
          const k1 = loadOrZero(at1 + step * 16, count);
          s01 = multiplyAdd(q0, k1, s01);
          if (pair) s11 = multiplyAdd(q1, k1, s11);
          const k2 = loadOrZero(at2 + step * 16, count);
          s02 = multiplyAdd(q0, k2, s02);
          if (pair) s12 = multiplyAdd(q1, k2, s12);
          const k3 = loadOrZero(at3 + step * 16, count);
          s03 = multiplyAdd(q0, k3, s03);
          if (pair) s13 = multiplyAdd(q1, k3, s13);
          if (pass > 0 || fence(upper, step)) break;
        }
      }
    }
    v128.store(scores + i * 4, f32x4.mul(sumEach(s00, s01, s02, s03), f32x4.splat(scale)));
    if (pair) v128.store(scores + rowStep + i * 4, f32x4.mul(sumEach(s10, s11, s12, s13), f32x4.splat(scale)));
  }
}

/** `vectors` is 4 or 1. */
// @inline
function mixVectors(
  pair: bool,
  vectors: u32,
  sums: usize,
  shares: usize,
  rowStep: u32,
  v: usize,
  list: usize,
  begin: u32,
  end: u32,
): void {
  const wide = vectors == 4;
  const secondSums = sums + rowStep;
  const secondShares = shares + rowStep;
  let s00 = v128.load(sums);
  let s01 = wide ? v128.load(sums + 16) : s00;
  let s02 = wide ? v128.load(sums + 32) : s00;
  let s03 = wide ? v128.load(sums + 48) : s00;
  let s10 = pair ? v128.load(secondSums) : s00;
  let s11 = pair && wide ? v128.load(secondSums + 16) : s00;
  let s12 = pair && wide ? v128.load(secondSums + 32) : s00;
  let s13 = pair && wide ? v128.load(secondSums + 48) : s00;
  for (let at = begin * 4; at < end * 4; at += 4) {
    const value = v + load<u32>(list + at);
    const p0 = loadSplat(shares + at);
    const p1 = pair ? loadSplat(secondShares + at) : p0;
    const v0 = v128.load(value);
    s00 = multiplyAdd(p0, v0, s00);
    if (pair) s10 = multiplyAdd(p1, v0, s10);
    if (wide) {
      const v1 = v128.load(value + 16);
      s01 = multiplyAdd(p0, v1, s01);
      if (pair) s11 = multiplyAdd(p1, v1, s11);
      const v2 = v128.load(value + 32);
      s02 = multiplyAdd(p0, v2, s02);
      if (pair) s12 = multiplyAdd(p1, v2, s12);
      const v3 = v128.load(value + 48);
      s03 = multiplyAdd(p0, v3, s03);
      if (pair) s13 = multiplyAdd(p1, v3, s13);
    }
  }
  v128.store(sums, s00);
  if (pair) v128.store(secondSums, s10);
  if (!wide) return;
  v128.store(sums + 16, s01);
  v128.store(sums + 32, s02);
  v128.store(sums + 48, s03);
  if (!pair) return;
  v128.store(secondSums + 16, s11);
  v128.store(secondSums + 32, s12);
  v128.store(secondSums + 48, s13);
}

/** sums += shares[i] · value i for i in [begin, end), in that order. Sums are padded to whole vectors. */
export function mixValues<Rows>(
  sums: usize,
  shares: usize,
  rowStep: u32,
  v: usize,
  list: usize,
  begin: u32,
  end: u32,
  headDim: u32,
): void {
  const pair = sizeof<Rows>() == 2;
  let at: usize = 0;
  for (; at + 64 <= headDim * 4; at += 64) mixVectors(pair, 4, sums + at, shares, rowStep, v + at, list, begin, end);
  for (; at < headDim * 4; at += 16) mixVectors(pair, 1, sums + at, shares, rowStep, v + at, list, begin, end);
}
