// The micro-kernel for one activation row (GEMV): 32 outputs over a run of blocks, straight from the packed codes of two panels.
// The panels lie far apart, because a core reads two streams from memory faster than one. block-sums.ts gives the formula,
// weights/codes.ts and activations.ts the layouts, and dot.ts the overflow bounds.
import { fence, loadSplat, unrolled, vectors } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { numberOf } from '../numbers';
import { codesOfQuad, uncutPairs } from '../weights/codes';
import { Run } from '../weights/run';
import { halvesAt, HALVES_BYTES } from '../weights/scales';
import {
  CONTINUES,
  PLACE,
  SCALE,
  SIGN_TERM,
  SLICE_HEADER,
  sliceBytes,
  SUM,
  UNFINISHED,
  ZERO_TERM,
} from './activations';
import { addBlock, addOffsetBlock, isOneSlice, startsWithTerm, withTerm, zeroPointsOf, zeroTerm } from './block-sums';
import { dotAdd, dotAddMagnitudes, DotForm, formOf, takesBytes } from './dot';
import { Product } from './product';

// The scratch is a line of totals for each panel, two lines where a narrow form parks the sums of an unfinished block, and then
// the pointers that only some formats need, since x86 has no registers left for them. Each is the near panel's and the far one's.
const PARKED: u32 = 2 * LINE;
const ZEROS: u32 = 4 * LINE;
const OFFSETS: u32 = ZEROS + 8;

// Flags beside those of a slice's PLACE, so that one register decides every branch.
const HAS_ZEROS: u32 = 4;
const HAS_HALVES: u32 = 8;
const HAS_OFFSETS: u32 = 16;
const IS_HALF_SLICE: u32 = 32;

/** A slice is taken in groups of steps that share their lines of codes, and whose activations fit the registers. */
// @inline
function groupSteps<Form, Bits>(): u32 {
  return takesBytes(formOf<Form>()) && (numberOf<Bits>() == 4 || numberOf<Bits>() == 8) ? 2 : 4;
}

// @inline
function mayFlip<Form, Bits>(): bool {
  return formOf<Form>() == DotForm.byte32 && numberOf<Bits>() == 8;
}

// @inline
function codesOfStep<Form, Bits>(at: usize, part: u32, step: u32, flip: v128): v128 {
  const form = formOf<Form>();
  if (!takesBytes(form)) return uncutPairs(numberOf<Bits>(), at, part, step / 2, step % 2, form == DotForm.wide);
  const codes = codesOfQuad(numberOf<Bits>(), at, part, step);
  return mayFlip<Form, Bits>() ? v128.xor(codes, flip) : codes;
}

/** Codes of 6 bits always go in slices of 16 columns, and those of 5 bits in slices of 32. */
// @inline
function isHalfSlice(bits: u32, flags: u32): bool {
  return bits == 6 || (bits != 5 && (flags & IS_HALF_SLICE) != 0);
}

// @inline
function advance(scratch: usize, pointers: u32, bytes: u32): void {
  store<usize>(scratch, load<usize>(scratch, pointers) + bytes, pointers);
  store<usize>(scratch, load<usize>(scratch, pointers + 4) + bytes, pointers + 4);
}

export function multiplyRow<Form, Bits, Blocks>(
  product: Product,
  near: Run,
  far: Run,
  x: usize,
  end: usize,
  scratch: usize,
): void {
  const form = formOf<Form>();
  const bits = numberOf<Bits>();
  const halfSteps: u32 = takesBytes(form) ? 4 : 8;
  const halfCodeBytes = 16 * bits * (PANEL / 8);
  const flip = i8x16.splat(<i8>product.flip);
  const sums = vectors(8);
  const activations = vectors(4);
  const format: u32 =
    (near.zeros ? HAS_ZEROS : 0) |
    (near.hasHalves ? HAS_HALVES : 0) |
    (near.offsets ? HAS_OFFSETS : 0) |
    (product.sliceColumns == 16 ? IS_HALF_SLICE : 0);
  let nearCodes = near.codes;
  let farCodes = far.codes;
  let nearScales = near.scales;
  let farScales = far.scales;
  v128.store(scratch, i32x4(<i32>near.zeros, <i32>far.zeros, <i32>near.offsets, <i32>far.offsets), ZEROS);
  do {
    if (startsWithTerm<Form, Blocks>()) {
      const term = loadSplat(x + ZERO_TERM);
      if (format & HAS_ZEROS) {
        const nearZeros = v128.load(load<usize>(scratch, ZEROS));
        const farZeros = v128.load(load<usize>(scratch, ZEROS + 4));
        for (let i: u32 = 0; i < unrolled(8); i++) {
          const zeroPoints = zeroPointsOf(form, i < 4 ? nearZeros : farZeros, i % 4);
          sums[i] = i32x4.mul(mayFlip<Form, Bits>() ? i32x4.sub(zeroPoints, i32x4.shr_u(flip, 24)) : zeroPoints, term);
        }
        if (form == DotForm.magnitudes) {
          const signTerm = loadSplat(x + SIGN_TERM);
          for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = i32x4.add(sums[i], signTerm);
        }
        advance(scratch, ZEROS, PANEL);
      } else {
        for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = term;
      }
    }

    let header: usize;
    let flags: u32;
    do {
      header = x;
      flags = isOneSlice<Blocks>() ? format : format | load<u32>(x, PLACE);
      for (let group: u32 = 0; group < unrolled(4); group++) {
        const first = group * groupSteps<Form, Bits>();
        if (first < (bits == 6 ? halfSteps : 2 * halfSteps)) {
          if (first == halfSteps) {
            if (isHalfSlice(bits, flags)) break;
          }
          if (group > 0 && (first != halfSteps || bits == 5)) {
            if (fence(x, group)) return;
          }
          for (let step: u32 = 0; step < unrolled(4); step++) {
            if (step < groupSteps<Form, Bits>()) activations[step] = loadSplat(x + (SLICE_HEADER + (first + step) * 4));
          }
          for (let i: u32 = 0; i < unrolled(8); i++) {
            if (i == 4) if (fence(x, 4 + group)) return;
            for (let step: u32 = 0; step < unrolled(4); step++) {
              if (form == DotForm.magnitudes) {
                if (step % 2 == 1) {
                  const codes = codesOfQuad(bits, i < 4 ? nearCodes : farCodes, i % 4, (first + step) / 2);
                  sums[i] = dotAddMagnitudes(activations[step & 2], activations[step], codes, sums[i]);
                }
              } else if (step < groupSteps<Form, Bits>()) {
                const codes = codesOfStep<Form, Bits>(i < 4 ? nearCodes : farCodes, i % 4, first + step, flip);
                sums[i] = dotAdd<Form>(
                  activations[step],
                  codes,
                  sums[i],
                  first + step == 0 && !startsWithTerm<Form, Blocks>(),
                );
              }
            }
          }
        }
      }

      if (!startsWithTerm<Form, Blocks>()) {
        const term = loadSplat(x + ZERO_TERM);
        if (flags & HAS_ZEROS) {
          const nearZeros = v128.load(load<usize>(scratch, ZEROS));
          const farZeros = v128.load(load<usize>(scratch, ZEROS + 4));
          for (let i: u32 = 0; i < unrolled(8); i++) {
            sums[i] = withTerm(
              form,
              sums[i],
              zeroTerm(form, zeroPointsOf(form, i < 4 ? nearZeros : farZeros, i % 4), term),
            );
          }
          if (isOneSlice<Blocks>() || !(flags & UNFINISHED)) advance(scratch, ZEROS, PANEL);
        } else {
          for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = withTerm(form, sums[i], term);
        }
        if (!isOneSlice<Blocks>() && flags & CONTINUES) {
          for (let i: u32 = 0; i < unrolled(8); i++) sums[i] = i32x4.add(sums[i], v128.load(scratch, PARKED + i * 16));
        }
        if (!isOneSlice<Blocks>() && flags & UNFINISHED) {
          for (let i: u32 = 0; i < unrolled(8); i++) v128.store(scratch, sums[i], PARKED + i * 16);
        }
      }

      if (isHalfSlice(bits, flags)) {
        nearCodes += halfCodeBytes;
        farCodes += halfCodeBytes;
        x += sliceBytes(form, 16);
      } else {
        nearCodes += 2 * halfCodeBytes;
        farCodes += 2 * halfCodeBytes;
        x += sliceBytes(form, 32);
      }
    } while (!isOneSlice<Blocks>() && flags & UNFINISHED);

    if (flags & HAS_HALVES) {
      const scale = loadSplat(header + SCALE);
      for (let pair: u32 = 0; pair < unrolled(4); pair++) {
        const lower = halvesAt(pair < 2 ? nearScales : farScales, (pair % 2) * 2, false);
        const upper = halvesAt(pair < 2 ? nearScales : farScales, (pair % 2) * 2 + 1, false);
        addBlock(scratch, 2 * pair, sums[2 * pair], lower, scale);
        addBlock(scratch, 2 * pair + 1, sums[2 * pair + 1], upper, scale);
      }
      nearScales += HALVES_BYTES;
      farScales += HALVES_BYTES;
    } else {
      const scale = loadSplat(header + SCALE);
      if (flags & HAS_OFFSETS) {
        const sum = loadSplat(header + SUM);
        for (let panel: u32 = 0; panel < unrolled(2); panel++) {
          const offsets = load<usize>(scratch, OFFSETS + panel * 4);
          for (let part: u32 = 0; part < unrolled(4); part++) {
            const scales = v128.load(panel == 0 ? nearScales : farScales, part * 16);
            addOffsetBlock(
              scratch,
              panel * 4 + part,
              sums[panel * 4 + part],
              scales,
              v128.load(offsets, part * 16),
              scale,
              sum,
            );
          }
          store<usize>(scratch, offsets + LINE, OFFSETS + panel * 4);
        }
      } else {
        for (let i: u32 = 0; i < unrolled(8); i++) {
          addBlock(scratch, i, sums[i], v128.load(i < 4 ? nearScales : farScales, (i % 4) * 16), scale);
        }
      }
      nearScales += LINE;
      farScales += LINE;
    }
  } while (x != end);
}
