// Matmul on many rows of int8 activations. A run of a panel is unpacked into the L1 cache once, and tiles of 2 or 4 rows pass over
// it. Two rows make 8 accumulators, which leaves x86 enough registers for the operands. Four make 16, which fit ARM's registers,
// and x86's where V8 joins them in pairs.
import { clear, storeVectors, unrolled, vectors } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { Four, Two } from '../numbers';
import { openCentredRun, Run, runBytes } from '../weights/run';
import { unpack, Unpacked } from '../weights/unpack';
import { loadZeroPoints } from './block-sums';
import { dotAdd, DotForm, takesBytes } from './dot';
import { IntegerProduct } from './integer-product';
import { asFloats } from './kinds';
import { multiplyPass } from './micro-kernel';
import { Pass, PASS_BYTES, Source, sourceOf } from './pass';
import { writeTotals } from './product';

/** Widens the zero points of a run for a byte form. */
function spreadZeroPoints(product: IntegerProduct, zeros: usize, count: u32, to: usize): void {
  const flip = i32x4.splat(product.flip);
  const line = vectors(4);
  for (; count > 0; count--, zeros += PANEL, to += LINE) {
    if (product.form == DotForm.byte16) {
      for (let pair: u32 = 0; pair < unrolled(2); pair++) loadZeroPoints(DotForm.byte16, line, zeros, 2 * pair);
    } else {
      for (let pair: u32 = 0; pair < unrolled(2); pair++) loadZeroPoints(DotForm.byte32, line, zeros, 2 * pair);
      for (let part: u32 = 0; part < unrolled(4); part++) line[part] = i32x4.sub(line[part], flip);
    }
    storeVectors(to, line, 4);
  }
}

/** Σ (code - zero point) for each block of `columns` columns of unpacked bytes. */
function sumCodes(product: IntegerProduct, codes: usize, zeros: usize, columns: i32, to: usize): void {
  const w = product.w;
  const flip = i32x4.splat(product.flip);
  const centre = i32x4.splat(w.centre);
  const sums = vectors(4);
  for (; columns > 0; columns -= w.blockSize, to += LINE) {
    const count = min<i32>(columns, w.blockSize);
    for (let part: u32 = 0; part < unrolled(4); part++) sums[part] = centre;
    if (zeros) {
      for (let pair: u32 = 0; pair < unrolled(2); pair++) loadZeroPoints(DotForm.byte32, sums, zeros, 2 * pair);
      zeros += PANEL;
    }
    for (let part: u32 = 0; part < unrolled(4); part++) {
      sums[part] = i32x4.mul(i32x4.sub(flip, sums[part]), i32x4.splat(count));
    }
    for (const end = codes + count * PANEL; codes < end; codes += LINE) {
      for (let part: u32 = 0; part < unrolled(4); part++) {
        sums[part] = dotAdd(DotForm.byte32, i8x16.splat(1), v128.load(codes, part * 16), sums[part], false);
      }
    }
    storeVectors(to, sums, 4);
  }
}

/** Joins the two lines of each quad into one of bytes, in place, for the tile of the short form. */
function narrowPairs(codes: usize, columns: u32): void {
  for (let from = codes, to = codes; to < codes + columns * PANEL; from += 2 * LINE, to += LINE) {
    for (let part: u32 = 0; part < unrolled(4); part++) {
      v128.store(to, i8x16.narrow_i16x8_s(v128.load(from, part * 16), v128.load(from, LINE + part * 16)), part * 16);
    }
  }
}

/** Unpacks a run, into the room that follows its record. */
function openTileRun(product: IntegerProduct, source: Source, run: Run, panel: u32, block: u32): void {
  const w = product.w;
  const count = min(product.runBlocks, w.blocks - block);
  const column = block * w.blockSize;
  const end = product.columnOf(block + count);
  openCentredRun(run, w, panel, block, count);
  source.scales = run.scales;
  source.offsets = run.offsets;
  source.zeros = changetype<usize>(run) + runBytes(count);
  source.codeSums = source.zeros + count * LINE;
  const codes = (source.codes = source.codeSums + count * LINE);
  if (!ASC_FEATURE_RELAXED_SIMD || !takesBytes(product.form)) {
    unpack(Unpacked.pairs, w, panel, column, end, w.centre, codes);
    if (product.form == DotForm.short) narrowPairs(codes, end - column);
  } else {
    unpack(Unpacked.bytes, w, panel, column, end, product.flip, codes);
    if (run.zeros) spreadZeroPoints(product, run.zeros, count, source.zeros);
    if (product.dialect >= 0) sumCodes(product, codes, run.zeros, end - column, source.codeSums);
  }
}

/** The scratch is a pass, a line of totals for each row and one to spare, and a run with what `openTileRun` adds to it. */
// @inline
export function tileScratchBytes(product: IntegerProduct): u32 {
  const blocks = product.runBlocks;
  return PASS_BYTES + (product.m + 1 + 2 * blocks) * LINE + runBytes(blocks) + product.columnOf(blocks) * 2 * PANEL;
}

/** A task is a panel. */
export function multiplyTiles(begin: u32, end: u32, pass: Pass, product: IntegerProduct): void {
  const w = product.w;
  const m = product.m;
  const form = product.form;
  const kind = product.kind;
  const totals = changetype<usize>(pass) + PASS_BYTES;
  const run = changetype<Run>(totals + (m + 1) * LINE);
  pass.traits = asFloats(product.traits, w.hasCentredOffsets());
  for (let panel = begin; panel < end; panel++) {
    clear(totals, (m + 1) * LINE);
    for (let block: u32 = 0, before: u32 = 0; block < w.blocks; block += product.runBlocks) {
      const rowBytes = product.bytesInRun(before);
      const x = product.prepared + m * before;
      openTileRun(product, sourceOf(pass, 0), run, panel, block);
      for (let row: u32 = 0, rows = product.tileRows; row < m;) {
        if (row + rows > m) rows = 2;
        pass.x = x + row * rowBytes;
        pass.end = pass.x + rowBytes;
        sourceOf(pass, 0).totals = totals + row * LINE;
        pass.rowStep = row + 1 < m ? rowBytes : 0;
        // Every whole tile of this height, or else the last row.
        row += max<u32>((m - row) & -rows, 1);
        pass.stop = x + row * rowBytes;
        if (rows == 4) multiplyPass<Four>(true, form, kind, pass);
        else multiplyPass<Two>(true, form, kind, pass);
      }
      before += rowBytes;
    }
    writeTotals(product, panel, 0, m, totals);
  }
}
