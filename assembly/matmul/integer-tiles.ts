// The inner loops of the integer matmul, over all of K, for 4 rows × 8 outputs and for 1 row × 16 outputs:
//
//   total += (f32(Σ x · code - zero · Σ x) · weight scale) · activation scale, block by block
//
// matrix.ts gives the weights' layout, activations.ts the activations', and dot.ts the overflow bounds. The totals stay
// in memory, as x86 has registers only for the integer sums.
import { ceilDiv, loadBytes, loadSplat, multiplyAdd, unrolled } from '../lanes';
import { bitsOf, LINE, Matrix, UNIT } from '../matrix';
import { HEADER, HEADER_MINUS_SUM, HEADER_SCALE } from './activations';
import { BYTE16, codesFor, dotAdd, formOf, stepsPerUnit, unitBytes, wordsFor } from './dot';
import { TILE_ROWS } from './product';

/** Where BYTE16 keeps each 32-bit sum while its register holds 16-bit ones, counted from that sum's total. */
export const PARKED: u32 = TILE_ROWS * LINE;

// @inline
function zeroPointTerm(zeros: v128, header: usize): v128 {
  return i32x4.mul(zeros, loadSplat(header + HEADER_MINUS_SUM));
}

// @inline
function park(total: usize, sum: v128): v128 {
  v128.store(total + PARKED, sum);
  return i16x8.splat(0);
}

// @inline
function unpark(total: usize, narrowSum: v128): v128 {
  return i32x4.add(i32x4.extadd_pairwise_i16x8_s(narrowSum), v128.load(total + PARKED));
}

// @inline
function addBlock(total: usize, sum: v128, scales: v128, header: usize): void {
  const scaled = f32x4.mul(f32x4.convert_i32x4_s(sum), scales);
  v128.store(total, multiplyAdd(scaled, loadSplat(header + HEADER_SCALE), v128.load(total)));
}

export function multiplyTile<Form, Bits>(w: Matrix, first: u32, x: usize, totals: usize): void {
  const form = formOf<Form>();
  const bits = bitsOf<Bits>();
  const rowStep = unitBytes(form);
  const unitStep = TILE_ROWS * rowStep;
  const blockStep = (w.blockSize / UNIT) * unitStep;
  const zeroStep = w.zeroStep;
  const end = x + w.blocks * TILE_ROWS * HEADER + ceilDiv(w.cols, UNIT) * unitStep;
  let codes = w.codesOf(first);
  let scales = w.scales + w.blockItemsOf(first);
  let zeros = w.zerosOf(first);
  do {
    const header = x;
    x += TILE_ROWS * HEADER;
    const blockEnd = x + min<usize>(blockStep, end - x);
    const z0 = loadBytes(zeros);
    const z1 = loadBytes(zeros + 4);
    let s00 = zeroPointTerm(z0, header);
    let s01 = zeroPointTerm(z1, header);
    let s10 = zeroPointTerm(z0, header + HEADER);
    let s11 = zeroPointTerm(z1, header + HEADER);
    let s20 = zeroPointTerm(z0, header + 2 * HEADER);
    let s21 = zeroPointTerm(z1, header + 2 * HEADER);
    let s30 = zeroPointTerm(z0, header + 3 * HEADER);
    let s31 = zeroPointTerm(z1, header + 3 * HEADER);
    do {
      const runEnd = form == BYTE16 ? x + min<usize>(2 * unitStep, blockEnd - x) : blockEnd;
      if (form == BYTE16) {
        s00 = park(totals, s00);
        s01 = park(totals + 16, s01);
        s10 = park(totals + LINE, s10);
        s11 = park(totals + LINE + 16, s11);
        s20 = park(totals + 2 * LINE, s20);
        s21 = park(totals + 2 * LINE + 16, s21);
        s30 = park(totals + 3 * LINE, s30);
        s31 = park(totals + 3 * LINE + 16, s31);
      }
      do {
        let w0 = i32x4.splat(0);
        let w1 = w0;
        for (let step: u32 = 0; step < unrolled(8); step++) {
          if (step == stepsPerUnit(form)) break;
          w0 = wordsFor(form, bits, step, codes, w0);
          w1 = wordsFor(form, bits, step, codes + 16, w1);
          const c0 = codesFor(form, bits, step, w0);
          const c1 = codesFor(form, bits, step, w1);
          const x0 = loadSplat(x + step * 4);
          s00 = dotAdd(form, x0, c0, s00);
          s01 = dotAdd(form, x0, c1, s01);
          const x1 = loadSplat(x + (rowStep + step * 4));
          s10 = dotAdd(form, x1, c0, s10);
          s11 = dotAdd(form, x1, c1, s11);
          const x2 = loadSplat(x + (2 * rowStep + step * 4));
          s20 = dotAdd(form, x2, c0, s20);
          s21 = dotAdd(form, x2, c1, s21);
          const x3 = loadSplat(x + (3 * rowStep + step * 4));
          s30 = dotAdd(form, x3, c0, s30);
          s31 = dotAdd(form, x3, c1, s31);
          if (x == step + 1) break;
        }
        codes += (bits / 2) * LINE;
        x += unitStep;
      } while (x != runEnd);
      if (form == BYTE16) {
        s00 = unpark(totals, s00);
        s01 = unpark(totals + 16, s01);
        s10 = unpark(totals + LINE, s10);
        s11 = unpark(totals + LINE + 16, s11);
        s20 = unpark(totals + 2 * LINE, s20);
        s21 = unpark(totals + 2 * LINE + 16, s21);
        s30 = unpark(totals + 3 * LINE, s30);
        s31 = unpark(totals + 3 * LINE + 16, s31);
      }
    } while (form == BYTE16 && x != blockEnd);
    const scales0 = v128.load(scales);
    const scales1 = v128.load(scales + 16);
    addBlock(totals, s00, scales0, header);
    addBlock(totals + 16, s01, scales1, header);
    addBlock(totals + LINE, s10, scales0, header + HEADER);
    addBlock(totals + LINE + 16, s11, scales1, header + HEADER);
    addBlock(totals + 2 * LINE, s20, scales0, header + 2 * HEADER);
    addBlock(totals + 2 * LINE + 16, s21, scales1, header + 2 * HEADER);
    addBlock(totals + 3 * LINE, s30, scales0, header + 3 * HEADER);
    addBlock(totals + 3 * LINE + 16, s31, scales1, header + 3 * HEADER);
    scales += LINE;
    zeros += zeroStep;
  } while (x != end);
}

export function multiplyRow<Form, Bits>(w: Matrix, first: u32, x: usize, totals: usize): void {
  const form = formOf<Form>();
  const bits = bitsOf<Bits>();
  const unitStep = unitBytes(form);
  const blockStep = (w.blockSize / UNIT) * unitStep;
  const zeroStep = w.zeroStep;
  const end = x + w.blocks * HEADER + ceilDiv(w.cols, UNIT) * unitStep;
  let codes = w.codesOf(first);
  let scales = w.scales + w.blockItemsOf(first);
  let zeros = w.zerosOf(first);
  do {
    const header = x;
    x += HEADER;
    const blockEnd = x + min<usize>(blockStep, end - x);
    let s0 = zeroPointTerm(loadBytes(zeros), header);
    let s1 = zeroPointTerm(loadBytes(zeros + 4), header);
    let s2 = zeroPointTerm(loadBytes(zeros + 8), header);
    let s3 = zeroPointTerm(loadBytes(zeros + 12), header);
    do {
      const runEnd = form == BYTE16 ? x + min<usize>(2 * unitStep, blockEnd - x) : blockEnd;
      if (form == BYTE16) {
        s0 = park(totals, s0);
        s1 = park(totals + 16, s1);
        s2 = park(totals + 32, s2);
        s3 = park(totals + 48, s3);
      }
      do {
        let w0 = i32x4.splat(0);
        let w1 = w0;
        let w2 = w0;
        let w3 = w0;
        for (let step: u32 = 0; step < unrolled(8); step++) {
          if (step == stepsPerUnit(form)) break;
          const x0 = loadSplat(x + step * 4);
          w0 = wordsFor(form, bits, step, codes, w0);
          s0 = dotAdd(form, x0, codesFor(form, bits, step, w0), s0);
          w1 = wordsFor(form, bits, step, codes + 16, w1);
          s1 = dotAdd(form, x0, codesFor(form, bits, step, w1), s1);
          w2 = wordsFor(form, bits, step, codes + 32, w2);
          s2 = dotAdd(form, x0, codesFor(form, bits, step, w2), s2);
          w3 = wordsFor(form, bits, step, codes + 48, w3);
          s3 = dotAdd(form, x0, codesFor(form, bits, step, w3), s3);
          if (x == step + 1) break;
        }
        codes += (bits / 2) * LINE;
        x += unitStep;
      } while (x != runEnd);
      if (form == BYTE16) {
        s0 = unpark(totals, s0);
        s1 = unpark(totals + 16, s1);
        s2 = unpark(totals + 32, s2);
        s3 = unpark(totals + 48, s3);
      }
    } while (form == BYTE16 && x != blockEnd);
    addBlock(totals, s0, v128.load(scales), header);
    addBlock(totals + 16, s1, v128.load(scales + 16), header);
    addBlock(totals + 32, s2, v128.load(scales + 32), header);
    addBlock(totals + 48, s3, v128.load(scales + 48), header);
    scales += LINE;
    zeros += zeroStep;
  } while (x != end);
}
