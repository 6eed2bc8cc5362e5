// 1 row × 32 outputs over all of K, straight from the packed codes of two panels. Those are far apart, because a core
// reads two streams from memory faster than one. block-sums.ts gives the formula, matrix.ts and activations.ts the
// layouts, and dot.ts the overflow bounds.
import { fence, loadSplat, unrolled } from '../lanes';
import { bitsOf, LINE, Matrix } from '../matrix';
import { HEADER, HEADER_MINUS_SUM, HEADER_SCALE, preparedBlockBytes, preparedRowBytes } from './activations';
import { addBlock, park, unpark, zeroPointTerm, zerosFor } from './block-sums';
import { BYTE16, codesFor, dotAdd, formOf, SHORT, stepsPerTurn, stepsPerWord } from './dot';

/** Steps go in groups that read one word, and whose activations fit the registers. */
// @inline
function groupSteps(form: u32, bits: u32): u32 {
  return stepsPerWord(form, bits) == 4 ? 4 : 2;
}

// @inline
function addGroup(form: u32, bits: u32, step: u32, at: usize, x0: v128, x1: v128, x2: v128, x3: v128, sum: v128): v128 {
  const words = v128.load(at);
  sum = dotAdd(form, x0, codesFor(form, bits, step, words), sum);
  sum = dotAdd(form, x1, codesFor(form, bits, step + 1, words), sum);
  if (groupSteps(form, bits) == 2) return sum;
  sum = dotAdd(form, x2, codesFor(form, bits, step + 2, words), sum);
  return dotAdd(form, x3, codesFor(form, bits, step + 3, words), sum);
}

/** `near` and `far` are the panels' first outputs. Their totals are two lines. */
export function multiplyRow<Form, Bits>(w: Matrix, near: u32, far: u32, x: usize, totals: usize, parked: usize): void {
  const form = formOf<Form>();
  const bits = bitsOf<Bits>();
  const blockBytes = preparedBlockBytes(w, form);
  const end = x + preparedRowBytes(w, form);
  const zeroStep = w.zeroStep;
  const zeroGap = w.zerosOf(far) - w.zerosOf(near);
  const scaleGap = w.blockItemsOf(far) - w.blockItemsOf(near);
  let codes = w.codesOf(near);
  let farCodes = w.codesOf(far);
  let scales = w.scales + w.blockItemsOf(near);
  let zeros = w.zerosOf(near);
  do {
    const header = x;
    const blockEnd = form == SHORT ? 0 : x + min<usize>(blockBytes, end - x);
    const minusSum = loadSplat(x + HEADER_MINUS_SUM);
    const farZeros = zeros + zeroGap;
    const z0 = v128.load8x8_u(zeros);
    let s0 = zeroPointTerm(form, zerosFor(form, z0, false), minusSum);
    let s1 = zeroPointTerm(form, zerosFor(form, z0, true), minusSum);
    const z1 = v128.load8x8_u(zeros + 8);
    let s2 = zeroPointTerm(form, zerosFor(form, z1, false), minusSum);
    let s3 = zeroPointTerm(form, zerosFor(form, z1, true), minusSum);
    const z2 = v128.load8x8_u(farZeros);
    let s4 = zeroPointTerm(form, zerosFor(form, z2, false), minusSum);
    let s5 = zeroPointTerm(form, zerosFor(form, z2, true), minusSum);
    const z3 = v128.load8x8_u(farZeros + 8);
    let s6 = zeroPointTerm(form, zerosFor(form, z3, false), minusSum);
    let s7 = zeroPointTerm(form, zerosFor(form, z3, true), minusSum);
    x += HEADER;
    do {
      const stop = form == BYTE16 ? x + min<usize>(32, blockEnd - x) : blockEnd;
      if (form == BYTE16) {
        s0 = park(parked, s0);
        s1 = park(parked + 16, s1);
        s2 = park(parked + 32, s2);
        s3 = park(parked + 48, s3);
        s4 = park(parked + 64, s4);
        s5 = park(parked + 80, s5);
        s6 = park(parked + 96, s6);
        s7 = park(parked + 112, s7);
      }
      do {
        for (let group: u32 = 0; group < unrolled(4); group++) {
          const step = group * groupSteps(form, bits);
          const line = (step / stepsPerWord(form, bits)) * LINE;
          const x0 = loadSplat(x + step * 4);
          const x1 = loadSplat(x + (step * 4 + 4));
          const x2 = groupSteps(form, bits) == 2 ? x0 : loadSplat(x + (step * 4 + 8));
          const x3 = groupSteps(form, bits) == 2 ? x0 : loadSplat(x + (step * 4 + 12));
          s0 = addGroup(form, bits, step, codes + line, x0, x1, x2, x3, s0);
          s1 = addGroup(form, bits, step, codes + (line + 16), x0, x1, x2, x3, s1);
          s2 = addGroup(form, bits, step, codes + (line + 32), x0, x1, x2, x3, s2);
          s3 = addGroup(form, bits, step, codes + (line + 48), x0, x1, x2, x3, s3);
          if (fence(x, step)) break;
          s4 = addGroup(form, bits, step, farCodes + line, x0, x1, x2, x3, s4);
          s5 = addGroup(form, bits, step, farCodes + (line + 16), x0, x1, x2, x3, s5);
          s6 = addGroup(form, bits, step, farCodes + (line + 32), x0, x1, x2, x3, s6);
          s7 = addGroup(form, bits, step, farCodes + (line + 48), x0, x1, x2, x3, s7);
          if (step + groupSteps(form, bits) == stepsPerTurn(form) || fence(x, step + 1)) break;
        }
        codes += (stepsPerTurn(form) / stepsPerWord(form, bits)) * LINE;
        farCodes += (stepsPerTurn(form) / stepsPerWord(form, bits)) * LINE;
        x += stepsPerTurn(form) * 4;
      } while (form != SHORT && x != stop);
      if (form == BYTE16) {
        s0 = unpark(parked, s0);
        s1 = unpark(parked + 16, s1);
        s2 = unpark(parked + 32, s2);
        s3 = unpark(parked + 48, s3);
        s4 = unpark(parked + 64, s4);
        s5 = unpark(parked + 80, s5);
        s6 = unpark(parked + 96, s6);
        s7 = unpark(parked + 112, s7);
      }
    } while (form == BYTE16 && x != blockEnd);
    const scale = loadSplat(header + HEADER_SCALE);
    const farScales = scales + scaleGap;
    addBlock(form, totals, s0, v128.load(scales), scale);
    addBlock(form, totals + 16, s1, v128.load(scales + 16), scale);
    addBlock(form, totals + 32, s2, v128.load(scales + 32), scale);
    addBlock(form, totals + 48, s3, v128.load(scales + 48), scale);
    addBlock(form, totals + 64, s4, v128.load(farScales), scale);
    addBlock(form, totals + 80, s5, v128.load(farScales + 16), scale);
    addBlock(form, totals + 96, s6, v128.load(farScales + 32), scale);
    addBlock(form, totals + 112, s7, v128.load(farScales + 48), scale);
    scales += LINE;
    zeros += zeroStep;
  } while (x != end);
}
