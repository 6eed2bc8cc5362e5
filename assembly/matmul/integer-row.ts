// 1 row × 16 outputs over all of K, straight from the packed codes. block-sums.ts gives the formula, matrix.ts and
// activations.ts the layouts, and dot.ts the overflow bounds.
import { fence, loadSplat, unrolled } from '../lanes';
import { bitsOf, LINE, Matrix } from '../matrix';
import { HEADER, HEADER_MINUS_SUM, HEADER_SCALE, preparedBlockBytes, preparedRowBytes } from './activations';
import { addBlock, park, unpark, zeroPointTerm, zerosFor } from './block-sums';
import { BYTE16, codesFor, dotAdd, formOf, SHORT, stepsPerTurn, stepsPerWord } from './dot';

export function multiplyRow<Form, Bits>(w: Matrix, first: u32, x: usize, totals: usize, parked: usize): void {
  const form = formOf<Form>();
  const bits = bitsOf<Bits>();
  const blockBytes = preparedBlockBytes(w, form);
  const hasZeros = w.zeroStep != 0;
  const end = x + preparedRowBytes(w, form);
  let codes = w.codesOf(first);
  let scales = w.scales + w.blockItemsOf(first);
  let zeros = w.zerosOf(first);
  do {
    const header = x;
    const blockEnd = form == SHORT ? 0 : x + min<usize>(blockBytes, end - x);
    const minusSum = loadSplat(x + HEADER_MINUS_SUM);
    let s0: v128, s1: v128, s2: v128, s3: v128;
    if (hasZeros) {
      s0 = zeroPointTerm(form, zerosFor(form, zeros), minusSum);
      s1 = zeroPointTerm(form, zerosFor(form, zeros + 4), minusSum);
      s2 = zeroPointTerm(form, zerosFor(form, zeros + 8), minusSum);
      s3 = zeroPointTerm(form, zerosFor(form, zeros + 12), minusSum);
      zeros += 16;
    } else {
      s0 = form == SHORT ? i16x8.shl(minusSum, bits - 1) : i32x4.shl(minusSum, bits - 1);
      s1 = s2 = s3 = s0;
    }
    x += HEADER;
    do {
      const stop = form == BYTE16 ? x + min<usize>(32, blockEnd - x) : blockEnd;
      if (form == BYTE16) {
        s0 = park(parked, s0);
        s1 = park(parked + 16, s1);
        s2 = park(parked + 32, s2);
        s3 = park(parked + 48, s3);
      }
      do {
        let w0 = minusSum;
        let w1 = w0;
        let w2 = w0;
        let w3 = w0;
        for (let step: u32 = 0; step < unrolled(8); step++) {
          const fresh = step % stepsPerWord(form, bits) == 0;
          const line = (step / stepsPerWord(form, bits)) * LINE;
          const values = loadSplat(x + step * 4);
          if (fresh) w0 = v128.load(codes + line);
          s0 = dotAdd(form, values, codesFor(form, bits, step, w0), s0);
          if (fresh) w1 = v128.load(codes + (line + 16));
          s1 = dotAdd(form, values, codesFor(form, bits, step, w1), s1);
          if (fresh) w2 = v128.load(codes + (line + 32));
          s2 = dotAdd(form, values, codesFor(form, bits, step, w2), s2);
          if (fresh) w3 = v128.load(codes + (line + 48));
          s3 = dotAdd(form, values, codesFor(form, bits, step, w3), s3);
          if (step + 1 == stepsPerTurn(form)) break;
          if (step % 2 == 1 && fence(x, step)) break;
        }
        codes += (stepsPerTurn(form) / stepsPerWord(form, bits)) * LINE;
        x += stepsPerTurn(form) * 4;
      } while (form != SHORT && x != stop);
      if (form == BYTE16) {
        s0 = unpark(parked, s0);
        s1 = unpark(parked + 16, s1);
        s2 = unpark(parked + 32, s2);
        s3 = unpark(parked + 48, s3);
      }
    } while (form == BYTE16 && x != blockEnd);
    const scale = loadSplat(header + HEADER_SCALE);
    addBlock(form, totals, s0, v128.load(scales), scale);
    addBlock(form, totals + 16, s1, v128.load(scales + 16), scale);
    addBlock(form, totals + 32, s2, v128.load(scales + 32), scale);
    addBlock(form, totals + 48, s3, v128.load(scales + 48), scale);
    scales += LINE;
  } while (x != end);
}
