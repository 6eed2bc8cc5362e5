// The exact integer sum of a block, Σ (x - r) · (code - z), from the products that the steps add up. z is the weights' zero point
// and r the activation row's.
//
// The 16-bit forms have r subtracted already, and their tiles z too. The rest have no room for that, and compute
// Σ x · code - z · Σ x - r · Σ (code - z). The middle part is the block's term, which comes with the activations.
import { loadSplat, storeVectors, unrolled, vectors } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { twiceEach } from '../weights/unpack';
import { CONTINUES, ROW_ZERO, SIGN_TERM, UNFINISHED, ZERO_TERM } from './activations';
import { DotForm, isNarrow, takesBytes, widen } from './dot';
import { flips, has, isTile, Kind, Trait } from './kinds';
import {
  accumulators,
  inTurn,
  opensRow,
  opensWeights,
  panelOf,
  PARKED,
  Pass,
  rowOf,
  Source,
  sourceAfter,
} from './pass';

// @inline
export function hasTerm(form: DotForm, kind: Kind): bool {
  return takesBytes(form) || !isTile(kind);
}

/** Whether an accumulator begins as the term and then takes a whole block. If not, the term joins after each slice. */
// @inline
export function startsWithTerm(form: DotForm, kind: Kind): bool {
  return form == DotForm.wide ? has(kind, Trait.longBlocks) : !isNarrow(form);
}

/** Vectors `part` and `part + 1` of a block's 16 zero points, as the accumulators of a form hold their sums. */
// @inline
export function loadZeroPoints(form: DotForm, line: v128[], zeros: usize, part: u32): void {
  const eight = isNarrow(form) ? twiceEach(v128.load64_zero(zeros, part * 4)) : v128.load8x8_u(zeros, part * 4);
  line[part] = isNarrow(form) ? i16x8.extend_low_i8x16_u(eight) : i32x4.extend_low_i16x8_u(eight);
  line[part + 1] = isNarrow(form) ? i16x8.extend_high_i8x16_u(eight) : i32x4.extend_high_i16x8_u(eight);
}

// @inline
function takeTermOf(
  form: DotForm,
  kind: Kind,
  rows: u32,
  sums: v128[],
  hasZeros: bool,
  pass: Pass,
  source: Source,
  block: u32,
  x: usize,
  rowStep: u32,
): void {
  const terms = vectors(4);
  const signTerms = vectors(4);
  const zeroPoints = vectors(4);
  const flip = i32x4.splat(hasZeros && flips(form, kind) ? pass.flip & 0xff : 0);
  let zeros: usize = 0;
  for (let turn: u32 = 0; turn < unrolled(16); turn++) {
    if (turn == accumulators(rows)) break;
    const i = inTurn(rows, turn);
    const row = rowOf(rows, i);
    if (opensRow(rows, i)) terms[row] = hasTerm(form, kind) ? loadSplat(x + row * rowStep + ZERO_TERM) : i32x4.splat(0);
    let term = terms[row];
    if (hasZeros) {
      if (opensWeights(rows, i)) {
        if (i % 4 == 0) zeros = sourceAfter(source, panelOf(rows, i)).zeros + block * (isTile(kind) ? LINE : PANEL);
        if (isTile(kind)) zeroPoints[i] = v128.load(zeros, i * 16);
        else if (i % 2 == 0) loadZeroPoints(form, zeroPoints, zeros, i % 4);
        if (flips(form, kind)) zeroPoints[i % 4] = i32x4.sub(zeroPoints[i % 4], flip);
      }
      // V8 joins two products only if their left operands are of one kind, which a low and a high extension are not.
      term = isNarrow(form) ? i16x8.mul(term, zeroPoints[i % 4]) : i32x4.mul(term, zeroPoints[i % 4]);
      if (form == DotForm.magnitudes) {
        if (opensRow(rows, i)) signTerms[row] = loadSplat(x + row * rowStep + SIGN_TERM);
        term = i32x4.add(term, signTerms[row]);
      }
    }
    if (startsWithTerm(form, kind)) sums[i] = term;
    else sums[i] = isNarrow(form) ? i16x8.add(sums[i], term) : i32x4.add(sums[i], term);
  }
}

/** Starts the accumulators with the term or adds it to them, as the form wants. `block` counts from the start of the run. */
// @inline
export function takeTerm(
  form: DotForm,
  kind: Kind,
  rows: u32,
  sums: v128[],
  traits: u32,
  pass: Pass,
  source: Source,
  block: u32,
  x: usize,
  rowStep: u32,
): void {
  if (hasTerm(form, kind) && has(kind, Trait.zeros) && has(traits, Trait.zeros)) {
    takeTermOf(form, kind, rows, sums, true, pass, source, block, x, rowStep);
  } else {
    takeTermOf(form, kind, rows, sums, false, pass, source, block, x, rowStep);
  }
}

/** Ends a slice of a narrow form with sums of 32 bits, which take in those of the block's earlier slices. */
// @inline
export function widenSlice(form: DotForm, rows: u32, sums: v128[], pass: Pass, place: u32): void {
  for (let i: u32 = 0; i < unrolled(16); i++) if (i < accumulators(rows)) sums[i] = widen(form, sums[i]);
  if (place & CONTINUES) {
    for (let i: u32 = 0; i < unrolled(16); i++) {
      if (i < accumulators(rows)) sums[i] = i32x4.add(sums[i], v128.load(changetype<usize>(pass), PARKED + i * 16));
    }
  }
  if (place & UNFINISHED) storeVectors(changetype<usize>(pass) + PARKED, sums, accumulators(rows));
}

/** Adds -r · Σ (code - z). `x` is at the block's last slice. */
// @inline
export function addRowZeros(rows: u32, sums: v128[], source: Source, block: u32, x: usize, rowStep: u32): void {
  const at = source.codeSums + block * LINE;
  const rowZeros = vectors(4);
  const codeSums = vectors(4);
  for (let turn: u32 = 0; turn < unrolled(16); turn++) {
    if (turn == accumulators(rows)) break;
    const i = inTurn(rows, turn);
    if (opensRow(rows, i)) rowZeros[i / 4] = loadSplat(x + (i / 4) * rowStep + ROW_ZERO);
    if (opensWeights(rows, i)) codeSums[i] = v128.load(at, i * 16);
    sums[i] = i32x4.add(sums[i], i32x4.mul(codeSums[i % 4], rowZeros[i / 4]));
  }
}
