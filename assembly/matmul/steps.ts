// The innermost part of a micro-kernel: codes times activations, added to the accumulators. dot.ts explains a step, and
// weights/codes.ts, weights/unpack.ts and activations.ts give the layouts.
import { loadSplat, splatLane, unrolled, vectors } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { decodeQuad, linesOfQuads, loadLines, uncutPairs } from '../weights/codes';
import { SLICE_HEADER } from './activations';
import { startsWithTerm } from './block-sums';
import { dotAdd, dotAddMagnitudes, DotForm, takesBytes, widenAndAdd } from './dot';
import { bitsOf, flips, has, isTile, Kind, Trait } from './kinds';
import { accumulators, inTurn, opensRow, opensWeights, rowOf } from './pass';

/** The tile of the short form narrows both operands to bytes, and so takes two of its steps as one. */
// @inline
function joinsSteps(form: DotForm, kind: Kind): bool {
  return form == DotForm.short && isTile(kind);
}

/** The steps of 16 columns. */
// @inline
export function halfSliceSteps(form: DotForm, kind: Kind): u32 {
  return takesBytes(form) || joinsSteps(form, kind) ? 4 : 8;
}

/** The bytes of a panel's codes for one column. */
// @inline
export function columnBytes(form: DotForm, kind: Kind): u32 {
  return (isTile(kind) ? (form == DotForm.wide ? 16 : 8) : bitsOf(kind)) * (PANEL / 8);
}

/** Steps go in groups that share their lines of codes, as far as the registers hold the group's activations. */
// @inline
export function groupSteps(form: DotForm, kind: Kind, rows: u32): u32 {
  if (rows > 1) return form == DotForm.magnitudes || (rows == 2 && bitsOf(kind) == 4) ? 2 : 1;
  return takesBytes(form) && bitsOf(kind) % 4 == 0 ? 2 : 4;
}

// @inline
function quadOf(form: DotForm, step: u32): u32 {
  return takesBytes(form) ? step : step / 2;
}

// @inline
function streamedCodes(form: DotForm, kind: Kind, lines: v128[], step: u32, flip: v128): v128 {
  if (form == DotForm.wide || form == DotForm.short) {
    return uncutPairs(bitsOf(kind), lines, step / 2, step % 2, form == DotForm.wide);
  }
  const codes = decodeQuad(bitsOf(kind), lines, quadOf(form, step));
  return flips(form, kind) ? v128.xor(codes, flip) : codes;
}

/** Of four quads of bytes, one as `widenAndAdd` takes it: its first two bytes in the lower half, and its last two in the upper. */
// @inline
function quadInHalves(v: v128, quad: u32): v128 {
  if (quad == 0) return v128.shuffle<u16>(v, v, 0, 0, 0, 0, 1, 1, 1, 1);
  if (quad == 1) return v128.shuffle<u16>(v, v, 2, 2, 2, 2, 3, 3, 3, 3);
  return quad == 2 ? v128.shuffle<u16>(v, v, 4, 4, 4, 4, 5, 5, 5, 5) : v128.shuffle<u16>(v, v, 6, 6, 6, 6, 7, 7, 7, 7);
}

/** A row's activations for one step, in every lane. `held` keeps those of four steps, where they are loaded together. */
// @inline
function activationsOfStep(form: DotForm, kind: Kind, rows: u32, held: v128[], row: u32, x: usize, step: u32): v128 {
  if (joinsSteps(form, kind)) {
    const at = SLICE_HEADER + step * 8;
    if (step % 4 == 0) held[row] = i8x16.narrow_i16x8_s(v128.load(x, at), v128.load(x, at + 16));
    return quadInHalves(held[row], step % 4);
  }
  // Where every load has a bounds check, as on Android, that pays. ARM never takes byte16.
  if (isTile(kind) && rows == 4 && form != DotForm.byte16) {
    if (step % 4 == 0) held[row] = v128.load(x, SLICE_HEADER + step * 4);
    return splatLane(held[row], step % 4);
  }
  return loadSplat(x + (SLICE_HEADER + step * 4));
}

/**
 * One panel's part of the group of steps that begins at `first`. `activations` keeps the group's for the second panel, and the
 * first row's slice is at `x`. A kernel with `sweeps` takes the first eight outputs in sweep 0, and the rest in sweep 1.
 */
// @inline
export function addSteps(
  form: DotForm,
  kind: Kind,
  rows: u32,
  sums: v128[],
  activations: v128[],
  held: v128[],
  panel: u32,
  sweep: u32,
  first: u32,
  at: usize,
  x: usize,
  rowStep: u32,
  flip: v128,
): void {
  const steps = groupSteps(form, kind, rows);
  const lines = vectors(8);
  const codes = vectors(8);
  for (let turn: u32 = 0; turn < unrolled(16); turn++) {
    if (turn == (rows == 1 ? 4 : accumulators(rows))) break;
    const i = inTurn(rows, panel * 4 + turn);
    const row = rowOf(rows, i);
    if (!has(kind, Trait.sweeps) || (i % 4) / 2 == sweep) {
      if (opensWeights(rows, i) && !isTile(kind)) {
        loadLines(lines, linesOfQuads(bitsOf(kind), quadOf(form, first), quadOf(form, steps)), at, i % 4);
      }
      for (let index: u32 = 0; index < unrolled(4); index++) {
        if (index == steps) break;
        // byte32 takes its sum last, so nested steps load from the last one back. Memory must see the lines in their own order.
        const step = form == DotForm.byte32 ? steps - 1 - index : index;
        const word = row * steps + step;
        const slot = rows == 1 ? step : (i % 4) * steps + step;
        if (opensRow(rows, i - 2 * sweep)) {
          activations[word] = activationsOfStep(form, kind, rows, held, row, x + row * rowStep, first + step);
        }
        if (opensWeights(rows, i)) {
          if (isTile(kind)) codes[slot] = v128.load(at, (first + step) * LINE + (i % 4) * 16);
          else codes[slot] = streamedCodes(form, kind, lines, first + step, flip);
        }
        const isFirst = first + step == 0 && !startsWithTerm(form, kind);
        if (joinsSteps(form, kind)) sums[i] = widenAndAdd(activations[word], codes[slot], sums[i], isFirst);
        else if (form != DotForm.magnitudes) sums[i] = dotAdd(form, activations[word], codes[slot], sums[i], isFirst);
        else if (step % 2 == 1)
          sums[i] = dotAddMagnitudes(activations[word - 1], activations[word], codes[slot], sums[i]);
      }
    }
  }
}
