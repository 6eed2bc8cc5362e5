// How a block's integer sum becomes part of a result, in every micro-kernel alike. For every output, block by block:
//
//   total += (f32(sum) · weight scale + weight offset · Σ x) · activation scale
//
// The totals stay in memory, because the registers are full of integer accumulators.
//
// A stream uses each scale once, so it decodes the common codings itself, as it goes. A pass of their own would store and load
// each float, and the codes from memory would run dry meanwhile. The floats are the same in either case.
import { loadSplat, multiplyAdd, storePair, unrolled, vectors } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { factorsAt, halvesAt, HALVES_BYTES, SUPERBLOCK } from '../weights/scales';
import { SCALE, SUM } from './activations';
import { has, Kind, Trait } from './kinds';
import {
  accumulators,
  inTurn,
  opensRow,
  opensWeights,
  panelOf,
  Pass,
  PASS_BYTES,
  rowOf,
  Source,
  sourceAfter,
} from './pass';

const HALVES: u32 = Trait.halves | Trait.halvesAndOffsets;
const FACTORS: u32 = Trait.factors | Trait.factorsAndOffsets;
const OFFSETS: u32 = Trait.halvesAndOffsets | Trait.factorsAndOffsets | Trait.floatsAndOffsets;

/** Factors multiply line 0 or 1 at `superblock`. */
// @inline
function floatsAt(way: Trait, at: usize, superblock: usize, line: u32, part: u32): v128 {
  if (has(way, HALVES)) return halvesAt(at, part, false);
  return has(way, FACTORS)
    ? f32x4.mul(factorsAt(at, part), v128.load(superblock, line * LINE + part * 16))
    : v128.load(at, part * 16);
}

/** `block` counts from the start of the run, and `x` is at its last slice. */
// @inline
export function addBlock(
  kind: Kind,
  way: Trait,
  rows: u32,
  sums: v128[],
  pass: Pass,
  source: Source,
  block: u32,
  x: usize,
  rowStep: u32,
): void {
  const totals = rows == 1 ? changetype<usize>(pass) + PASS_BYTES : source.totals;
  const item = block * (has(way, HALVES) ? HALVES_BYTES : has(way, FACTORS) ? PANEL : LINE);
  // A kernel with factors has one size of block, which is its slice.
  const superblockItem = (block / (SUPERBLOCK / (has(kind, Trait.halfSlices) ? 16 : 32))) * 2 * LINE;
  const centres = has(kind, Trait.centres) && has(way, OFFSETS & (HALVES | FACTORS));
  const centre = centres ? f32x4.splat(pass.centre) : f32x4.splat(0);
  const rowScales = vectors(4);
  const rowSums = vectors(4);
  const scales = vectors(4);
  const offsets = vectors(4);
  let scalesAt: usize = 0;
  let offsetsAt: usize = 0;
  let superblock: usize = 0;
  for (let turn: u32 = 0; turn < unrolled(16); turn++) {
    if (turn == accumulators(rows)) break;
    const i = inTurn(rows, turn);
    const row = rowOf(rows, i);
    const part = i % 4;
    if (opensRow(rows, i)) {
      rowScales[row] = loadSplat(x + row * rowStep + SCALE);
      if (has(way, OFFSETS)) rowSums[row] = loadSplat(x + row * rowStep + SUM);
    }
    if (opensWeights(rows, i)) {
      if (part == 0) {
        const panel = panelOf(rows, i);
        scalesAt = sourceAfter(source, panel).scales + item;
        if (has(way, OFFSETS)) offsetsAt = sourceAfter(source, panel).offsets + item;
        if (has(way, FACTORS)) superblock = sourceAfter(source, panel).superblocks + superblockItem;
      }
      scales[part] = floatsAt(way, scalesAt, superblock, 0, part);
      if (has(way, OFFSETS)) offsets[part] = floatsAt(way, offsetsAt, superblock, 1, part);
      // The centre is a power of two, so fusing changes no bit.
      if (centres) offsets[part] = multiplyAdd(centre, scales[part], offsets[part]);
    }
    let scaled = f32x4.mul(f32x4.convert_i32x4_s(sums[i]), scales[part]);
    if (has(way, OFFSETS)) scaled = multiplyAdd(offsets[part], rowSums[row], scaled);
    sums[i] = multiplyAdd(scaled, rowScales[row], v128.load(totals, i * 16));
    // Pairs are stored as soon as no other pair is half done, which frees their registers.
    if (rows == 2 && turn % 4 == 3) storePair(totals, (i - 5) * 16, sums[i - 5], sums[i - 4]);
    if (rows == 2 ? turn % 4 == 3 : turn % 2 == 1) storePair(totals, (i - 1) * 16, sums[i - 1], sums[i]);
  }
}
