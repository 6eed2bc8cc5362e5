// The micro-kernel for one activation row (GEMV): 32 outputs over a run of blocks, straight from the packed codes of two panels.
// The panels lie far apart, because a core reads two streams from memory faster than one. block-sums.ts gives the formula,
// weights/codes.ts and activations.ts the layouts, and dot.ts the overflow bounds.
import { fence, loadSplat, unrolled, vectors } from '../lanes';
import { Coding, LINE, PANEL } from '../matrix';
import { numberOf } from '../numbers';
import { codesOfQuad, uncutPairs } from '../weights/codes';
import { Run } from '../weights/run';
import { SUPERBLOCK } from '../weights/scales';
import {
  CONTINUES,
  PLACE,
  rowKernelBits,
  SCALE,
  SIGN_TERM,
  SLICE_HEADER,
  sliceBytes,
  SUM,
  UNFINISHED,
  ZERO_TERM,
} from './activations';
import { isOneSlice, startsWithTerm, withTerm, zeroPointsOf, zeroTerm } from './block-sums';
import { dotAdd, dotAddMagnitudes, DotForm, formOf, takesBytes } from './dot';
import { Product } from './product';
import { addRowBlock, codingOf, hasOffsets, scaleBytesOf, takesWay, Way, wayOf } from './row-scales';

// The scratch is a line of totals for each panel, two lines where a narrow form parks the sums of an unfinished block, and then
// what only some formats need, since x86 has no registers left for it. The first three are the near panel's and the far one's.
const PARKED: u32 = 2 * LINE;
const ZEROS: u32 = 4 * LINE;
/** How far a block's offsets lie from its scales. */
const TO_OFFSETS: u32 = ZEROS + 8;
/** The lines of the run's first superblock. */
const SUPERBLOCKS: u32 = TO_OFFSETS + 8;
/** Grows with each block, by two lines in a superblock. */
const PROGRESS: u32 = SUPERBLOCKS + 8;
const CENTRE: u32 = PROGRESS + 4;
/** The flags below. */
const FORMAT: u32 = CENTRE + 4;

// Flags beside those of a slice's PLACE, so that one register decides every branch.
const HAS_ZEROS: u32 = 4;
const IS_HALF_SLICE: u32 = 8;
/** Each way of row-scales.ts has a flag, from this one up. A kernel's last way needs no test. */
const FIRST_WAY: u32 = 16;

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

/** Codes of 6 bits always go in slices of 16 columns. For the other widths, see `takesOneSlice`. */
// @inline
function isHalfSlice<Bits, Blocks>(flags: u32): bool {
  const bits = numberOf<Bits>();
  return bits == 6 || ((bits == 2 || !isOneSlice<Blocks>()) && (flags & IS_HALF_SLICE) != 0);
}

/** Whether the blocks of a matrix take a kernel for one slice. Those of 4, 5 and 8 bits are built for 32 columns alone. */
// @inline
export function takesOneSlice(product: Product): bool {
  const bits = rowKernelBits(product.w);
  return product.w.blockSize == (bits == 2 || bits == 6 ? product.sliceColumns : 32);
}

/** Codes of 5 and 6 bits never have a plane of zero points. */
// @inline
function hasZeros(bits: u32, flags: u32): bool {
  return bits != 5 && bits != 6 && (flags & HAS_ZEROS) != 0;
}

// @inline
function advanceZeros(scratch: usize): void {
  store<usize>(scratch, load<usize>(scratch, ZEROS) + PANEL, ZEROS);
  store<usize>(scratch, load<usize>(scratch, ZEROS + 4) + PANEL, ZEROS + 4);
}

/** Comes before each call of a kernel. It is apart from them so that they need not each have a copy. */
// @inline
export function startRowScratch(scratch: usize, product: Product, near: Run, far: Run): void {
  for (let panel: u32 = 0; panel < unrolled(2); panel++) {
    const run = panel == 0 ? near : far;
    store<usize>(scratch, run.zeros, ZEROS + panel * 4);
    store<usize>(scratch, run.offsets - run.scales, TO_OFFSETS + panel * 4);
    store<usize>(scratch, changetype<usize>(run) + LINE, SUPERBLOCKS + panel * 4);
  }
  store<u32>(scratch, 0, PROGRESS);
  store<f32>(scratch, <f32>(<i32>(product.w.centre - product.w.zeroPoint)), CENTRE);
  const way = FIRST_WAY << wayOf(near.coding, near.offsets != 0);
  store<u32>(scratch, way | (near.zeros ? HAS_ZEROS : 0) | (product.sliceColumns == 16 ? IS_HALF_SLICE : 0), FORMAT);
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
  const flip = i8x16.splat(<i8>product.flip);
  const sums = vectors(8);
  const activations = vectors(4);
  const format = load<u32>(scratch, FORMAT);
  const columns: u32 = isHalfSlice<Bits, Blocks>(format) ? 16 : 32;
  const codeBytes = columns * bits * (PANEL / 8);
  const activationBytes = sliceBytes(form, columns);
  let nearCodes = near.codes;
  let farCodes = far.codes;
  let nearScales = near.scales;
  let farScales = far.scales;
  do {
    if (startsWithTerm<Form, Blocks>()) {
      const term = loadSplat(x + ZERO_TERM);
      if (hasZeros(bits, format)) {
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
        advanceZeros(scratch);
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
            if (isHalfSlice<Bits, Blocks>(flags)) break;
          }
          if (group > 0 && (first != halfSteps || (isOneSlice<Blocks>() && bits != 2))) {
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
        // The test for zero points below is the fence of the other widths.
        if (bits == 5 || bits == 6) if (fence(x, 9)) return;
        const term = loadSplat(x + ZERO_TERM);
        if (hasZeros(bits, flags)) {
          const nearZeros = v128.load(load<usize>(scratch, ZEROS));
          const farZeros = v128.load(load<usize>(scratch, ZEROS + 4));
          for (let i: u32 = 0; i < unrolled(8); i++) {
            sums[i] = withTerm(
              form,
              sums[i],
              zeroTerm(form, zeroPointsOf(form, i < 4 ? nearZeros : farZeros, i % 4), term),
            );
          }
          if (isOneSlice<Blocks>() || !(flags & UNFINISHED)) advanceZeros(scratch);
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

      nearCodes += codeBytes;
      farCodes += codeBytes;
      x += activationBytes;
    } while (!isOneSlice<Blocks>() && flags & UNFINISHED);

    // Likewise, the tests for their ways are the fence of the other widths.
    if (bits == 6) if (fence(x, 8)) return;
    for (let index: u32 = 0; index < unrolled(6); index++) {
      const way = <Way>index;
      const isLastWay = way >= Way.floatsAndOffsets;
      if (takesWay(bits, isOneSlice<Blocks>(), way) && (isLastWay || (flags & (FIRST_WAY << way)) != 0)) {
        const hasFactors = codingOf(way) == Coding.halfTimesByte;
        const scale = loadSplat(header + SCALE);
        const sum = hasOffsets(way) ? loadSplat(header + SUM) : scale;
        const progress = hasFactors ? load<u32>(scratch, PROGRESS) : 0;
        if (hasFactors) store<u32>(scratch, progress + (2 * LINE * (bits == 6 ? 16 : 32)) / SUPERBLOCK, PROGRESS);
        for (let panel: u32 = 0; panel < unrolled(2); panel++) {
          const scales = panel == 0 ? nearScales : farScales;
          const offsets = hasOffsets(way) ? scales + load<usize>(scratch, TO_OFFSETS + panel * 4) : 0;
          const superblock = hasFactors ? load<usize>(scratch, SUPERBLOCKS + panel * 4) + (progress & -(2 * LINE)) : 0;
          for (let part: u32 = 0; part < unrolled(4); part++) {
            const i = panel * 4 + part;
            addRowBlock(bits, way, scratch, i, sums[i], scales, offsets, superblock, scratch + CENTRE, scale, sum);
          }
        }
        nearScales += scaleBytesOf(way);
        farScales += scaleBytesOf(way);
        break;
      }
    }
  } while (x != end);
}
