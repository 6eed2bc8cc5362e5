// The micro-kernel for one activation row (GEMV): 32 outputs over a run of blocks, straight from the packed codes of two panels.
// The panels lie far apart, because a core reads two streams from memory faster than one. block-sums.ts gives the formula,
// weights/codes.ts and activations.ts the layouts, and dot.ts the overflow bounds.
import { fence, loadSplat, unrolled, vectors } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { numberOf } from '../numbers';
import { codesOfQuad, uncutPairs } from '../weights/codes';
import { Run } from '../weights/run';
import { halvesAt, HALVES_BYTES } from '../weights/scales';
import { CONTINUES, PLACE, SCALE, SLICE_HEADER, sliceBytes, SUM, UNFINISHED, ZERO_TERM } from './activations';
import { addBlock, addOffsetBlock, zeroPointsAt } from './block-sums';
import { dotAdd, DotForm, formOf, isNarrow, takesBytes, widen } from './dot';
import { Product } from './product';

/** A slice is taken in groups of steps that share their lines of codes, and whose activations fit the registers. */
// @inline
function groupSteps<Form, Bits>(): u32 {
  return takesBytes(formOf<Form>()) && (numberOf<Bits>() == 4 || numberOf<Bits>() == 8) ? 2 : 4;
}

// @inline
function codesOfStep<Form, Bits>(at: usize, step: u32, flip: v128): v128 {
  if (!takesBytes(formOf<Form>()))
    return uncutPairs(numberOf<Bits>(), at, step / 2, step % 2, formOf<Form>() == DotForm.wide);
  const codes = codesOfQuad(numberOf<Bits>(), at, step);
  return mayFlip<Form, Bits>() ? v128.xor(codes, flip) : codes;
}

// @inline
function mayFlip<Form, Bits>(): bool {
  return formOf<Form>() == DotForm.byte32 && numberOf<Bits>() == 8;
}

/** `totals` is a line for each panel, and then two lines where a narrow form parks the sums of an unfinished block. */
export function multiplyRow<Form, Bits>(
  product: Product,
  near: Run,
  far: Run,
  x: usize,
  end: usize,
  totals: usize,
): void {
  const form = formOf<Form>();
  const halfSteps: u32 = takesBytes(form) ? 4 : 8;
  const isHalfSlice = product.sliceColumns == 16;
  const codeBytes = product.sliceColumns * numberOf<Bits>() * (PANEL / 8);
  const activationBytes = sliceBytes(form, product.sliceColumns);
  const flip = i8x16.splat(<i8>product.flip);
  const sums = vectors(8);
  const activations = vectors(4);
  let nearCodes = near.codes;
  let farCodes = far.codes;
  let nearScales = near.scales;
  let farScales = far.scales;
  do {
    if (!isNarrow(form) && !(load<u32>(x + PLACE) & CONTINUES)) {
      const term = loadSplat(x + ZERO_TERM);
      if (near.zeros) {
        const nearZeros = near.zeros;
        const farZeros = far.zeros;
        for (let i: u32 = 0; i < unrolled(8); i++) {
          const zeroPoints = zeroPointsAt(form, i < 4 ? nearZeros : farZeros, i % 4);
          sums[i] = i32x4.mul(mayFlip<Form, Bits>() ? i32x4.sub(zeroPoints, i32x4.shr_u(flip, 24)) : zeroPoints, term);
        }
        near.zeros = nearZeros + PANEL;
        far.zeros = farZeros + PANEL;
      } else {
        for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = term;
      }
    }

    for (let group: u32 = 0; group < unrolled(4); group++) {
      const first = group * groupSteps<Form, Bits>();
      if (first < 2 * halfSteps) {
        if (first == halfSteps ? isHalfSlice : group > 0 && fence(x, 2 * group)) break;
        for (let step: u32 = 0; step < unrolled(4); step++) {
          if (step < groupSteps<Form, Bits>()) activations[step] = loadSplat(x + (SLICE_HEADER + (first + step) * 4));
        }
        for (let i: u32 = 0; i < unrolled(8); i++) {
          if (i == 4 && fence(x, 2 * group + 1)) return;
          for (let step: u32 = 0; step < unrolled(4); step++) {
            if (step < groupSteps<Form, Bits>()) {
              const codes = codesOfStep<Form, Bits>((i < 4 ? nearCodes : farCodes) + (i % 4) * 16, first + step, flip);
              sums[i] = dotAdd<Form>(activations[step], codes, sums[i], first + step == 0);
            }
          }
        }
      }
    }

    const place = load<u32>(x + PLACE);
    if (isNarrow(form)) {
      const term = loadSplat(x + ZERO_TERM);
      if (near.zeros) {
        const nearZeros = near.zeros;
        const farZeros = far.zeros;
        for (let i: u32 = 0; i < unrolled(8); i++) {
          sums[i] = widen(i16x8.add(sums[i], i16x8.mul(zeroPointsAt(form, i < 4 ? nearZeros : farZeros, i % 4), term)));
        }
        if (!(place & UNFINISHED)) {
          near.zeros = nearZeros + PANEL;
          far.zeros = farZeros + PANEL;
        }
      } else {
        for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = widen(i16x8.add(sums[i], term));
      }
      if (place & CONTINUES) {
        for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = i32x4.add(sums[i], v128.load(totals, 2 * LINE + i * 16));
      }
    }

    if (place & UNFINISHED) {
      for (let i: u32 = 0; i < unrolled(8); i++) if (isNarrow(form)) v128.store(totals, sums[i], 2 * LINE + i * 16);
    } else if (near.hasHalves) {
      const scale = loadSplat(x + SCALE);
      for (let pair: u32 = 0; pair < unrolled(4); pair++) {
        const lower = halvesAt(pair < 2 ? nearScales : farScales, (pair % 2) * 2, false);
        const upper = halvesAt(pair < 2 ? nearScales : farScales, (pair % 2) * 2 + 1, false);
        addBlock(totals + pair * 32, sums[2 * pair], lower, scale);
        addBlock(totals + (pair * 32 + 16), sums[2 * pair + 1], upper, scale);
      }
      nearScales += HALVES_BYTES;
      farScales += HALVES_BYTES;
    } else {
      const scale = loadSplat(x + SCALE);
      if (near.offsets) {
        const sum = loadSplat(x + SUM);
        const nearOffsets = near.offsets;
        const farOffsets = far.offsets;
        for (let i: u32 = 0; i < unrolled(8); i++) {
          const scales = v128.load(i < 4 ? nearScales : farScales, (i % 4) * 16);
          const offsets = v128.load(i < 4 ? nearOffsets : farOffsets, (i % 4) * 16);
          addOffsetBlock(totals + i * 16, sums[i], scales, offsets, scale, sum);
        }
        near.offsets = nearOffsets + LINE;
        far.offsets = farOffsets + LINE;
      } else {
        for (let i: u32 = 0; i < unrolled(8); i++) {
          addBlock(totals + i * 16, sums[i], v128.load(i < 4 ? nearScales : farScales, (i % 4) * 16), scale);
        }
      }
      nearScales += LINE;
      farScales += LINE;
    }
    nearCodes += codeBytes;
    farCodes += codeBytes;
    x += activationBytes;
  } while (x != end);
}
