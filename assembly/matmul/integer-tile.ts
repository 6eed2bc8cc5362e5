// 2 rows × 16 outputs over a run of unpacked blocks. block-sums.ts gives the formula, unpack.ts and activations.ts the
// layouts, and dot.ts the overflow bounds. V8 spends an instruction on the address of each broadcast, and none on that of
// a plain load, so this shape beats 4 × 8.
import { fence, loadSplat, unrolled } from '../lanes';
import { LINE } from '../matrix';
import { HEADER, HEADER_MINUS_SUM, HEADER_SCALE } from './activations';
import { addBlock, park, unpark, zeroPointTerm } from './block-sums';
import { BYTE16, dotAdd, formOf, SHORT, stepsPerTurn, WIDE } from './dot';
import { BLOCK_LINES } from './unpack';

/** `upper` and `lower` are the rows' first blocks here, and `end` is where the upper one's last block ends. */
export function multiplyTile<Form>(
  weights: usize,
  upper: usize,
  lower: usize,
  end: usize,
  blockBytes: u32,
  totals: usize,
  parked: usize,
): void {
  const form = formOf<Form>();
  do {
    const scales = weights;
    const blockEnd = form == SHORT ? 0 : upper + min<usize>(blockBytes, end - upper);
    const header0 = upper;
    const header1 = lower;
    let s00 = i32x4.splat(0);
    let s01 = s00;
    let s02 = s00;
    let s03 = s00;
    let s10 = s00;
    let s11 = s00;
    let s12 = s00;
    let s13 = s00;
    if (form != WIDE) {
      const minusSum0 = loadSplat(upper + HEADER_MINUS_SUM);
      const minusSum1 = loadSplat(lower + HEADER_MINUS_SUM);
      const z0 = v128.load(weights + LINE);
      s00 = zeroPointTerm(form, z0, minusSum0);
      s10 = zeroPointTerm(form, z0, minusSum1);
      const z1 = v128.load(weights + (LINE + 16));
      s01 = zeroPointTerm(form, z1, minusSum0);
      s11 = zeroPointTerm(form, z1, minusSum1);
      const z2 = v128.load(weights + (LINE + 32));
      s02 = zeroPointTerm(form, z2, minusSum0);
      s12 = zeroPointTerm(form, z2, minusSum1);
      const z3 = v128.load(weights + (LINE + 48));
      s03 = zeroPointTerm(form, z3, minusSum0);
      s13 = zeroPointTerm(form, z3, minusSum1);
    }
    weights += BLOCK_LINES * LINE;
    upper += HEADER;
    lower += HEADER;
    do {
      const stop = form == BYTE16 ? upper + min<usize>(32, blockEnd - upper) : blockEnd;
      if (form == BYTE16) {
        s00 = park(parked, s00);
        s01 = park(parked + 16, s01);
        s02 = park(parked + 32, s02);
        s03 = park(parked + 48, s03);
        s10 = park(parked + LINE, s10);
        s11 = park(parked + (LINE + 16), s11);
        s12 = park(parked + (LINE + 32), s12);
        s13 = park(parked + (LINE + 48), s13);
      }
      do {
        for (let step: u32 = 0; step < unrolled(8); step++) {
          const x0 = loadSplat(upper + step * 4);
          const x1 = loadSplat(lower + step * 4);
          const w0 = v128.load(weights + step * LINE);
          s00 = dotAdd(form, x0, w0, s00);
          s10 = dotAdd(form, x1, w0, s10);
          const w1 = v128.load(weights + (step * LINE + 16));
          s01 = dotAdd(form, x0, w1, s01);
          s11 = dotAdd(form, x1, w1, s11);
          const w2 = v128.load(weights + (step * LINE + 32));
          s02 = dotAdd(form, x0, w2, s02);
          s12 = dotAdd(form, x1, w2, s12);
          const w3 = v128.load(weights + (step * LINE + 48));
          s03 = dotAdd(form, x0, w3, s03);
          s13 = dotAdd(form, x1, w3, s13);
          if (step + 1 == stepsPerTurn(form) || fence(upper, step)) break;
        }
        weights += stepsPerTurn(form) * LINE;
        upper += stepsPerTurn(form) * 4;
        lower += stepsPerTurn(form) * 4;
      } while (form != SHORT && upper != stop);
      if (form == BYTE16) {
        s00 = unpark(parked, s00);
        s01 = unpark(parked + 16, s01);
        s02 = unpark(parked + 32, s02);
        s03 = unpark(parked + 48, s03);
        s10 = unpark(parked + LINE, s10);
        s11 = unpark(parked + (LINE + 16), s11);
        s12 = unpark(parked + (LINE + 32), s12);
        s13 = unpark(parked + (LINE + 48), s13);
      }
    } while (form == BYTE16 && upper != blockEnd);
    const scale0 = loadSplat(header0 + HEADER_SCALE);
    const scale1 = loadSplat(header1 + HEADER_SCALE);
    const scales0 = v128.load(scales);
    addBlock(form, totals, s00, scales0, scale0);
    addBlock(form, totals + LINE, s10, scales0, scale1);
    const scales1 = v128.load(scales + 16);
    addBlock(form, totals + 16, s01, scales1, scale0);
    addBlock(form, totals + (LINE + 16), s11, scales1, scale1);
    const scales2 = v128.load(scales + 32);
    addBlock(form, totals + 32, s02, scales2, scale0);
    addBlock(form, totals + (LINE + 32), s12, scales2, scale1);
    const scales3 = v128.load(scales + 48);
    addBlock(form, totals + 48, s03, scales3, scale0);
    addBlock(form, totals + (LINE + 48), s13, scales3, scale1);
  } while (upper != end);
}
