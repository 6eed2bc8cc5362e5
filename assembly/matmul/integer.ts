// Matmul on int8 activations: the loops around the two micro-kernels. Both go through K in runs of blocks, and both add up an
// output's blocks in the same order, which is why the number of rows in a call changes no bit.
import { ceilDiv, clear, unrolled, vectors } from '../lanes';
import { LINE, Matrix, PANEL } from '../matrix';
import { Eight, Five, Four, Six, Two } from '../numbers';
import { openCentredRun, openStoredRun, Run, runBytes } from '../weights/run';
import { unpack, Unpacked } from '../weights/unpack';
import { bytesInRun, rowKernelBits } from './activations';
import { AnySlices, OneSlice, zeroPointsOf } from './block-sums';
import { Byte16, Byte32, dotAdd, DotForm, Magnitudes, Short, takesBytes, Wide } from './dot';
import { multiplyRow, startRowScratch, takesOneSlice } from './integer-row';
import { multiplyTile, TileRun } from './integer-tile';
import { Product, writeTotals } from './product';
import { takesAsStored } from './row-scales';

/** Where a run that begins at `block` ends, in whole slices. */
// @inline
function endColumnOf(product: Product, block: u32): u32 {
  const w = product.w;
  return min((block + product.runBlocks) * w.blockSize, ceilDiv(w.cols, product.sliceColumns) * product.sliceColumns);
}

// @inline
function needsUnpacking(w: Matrix): bool {
  return rowKernelBits(w) != w.bits;
}

/** The bytes of a run, with room for its codes if the one-row kernel cannot read them as they are. */
// @inline
function rowRunBytes(product: Product): u32 {
  return runBytes(product.runBlocks) + (needsUnpacking(product.w) ? endColumnOf(product, 0) * PANEL : 0);
}

function unpackRowRun(product: Product, run: Run, panel: u32, block: u32): void {
  const w = product.w;
  run.codes = changetype<usize>(run) + runBytes(product.runBlocks);
  unpack(Unpacked.bytes, w, panel, block * w.blockSize, endColumnOf(product, block), 0, run.codes);
}

// @inline
function multiplyRowAs<Form>(product: Product, near: Run, far: Run, x: usize, end: usize, totals: usize): void {
  const bits = rowKernelBits(product.w);
  if (takesOneSlice(product)) {
    if (bits == 4) multiplyRow<Form, Four, OneSlice>(product, near, far, x, end, totals);
    else if (bits == 8) multiplyRow<Form, Eight, OneSlice>(product, near, far, x, end, totals);
    else if (bits == 5) multiplyRow<Form, Five, OneSlice>(product, near, far, x, end, totals);
    else if (bits == 6) multiplyRow<Form, Six, OneSlice>(product, near, far, x, end, totals);
    else multiplyRow<Form, Two, OneSlice>(product, near, far, x, end, totals);
  } else {
    if (bits == 4) multiplyRow<Form, Four, AnySlices>(product, near, far, x, end, totals);
    else if (bits == 8) multiplyRow<Form, Eight, AnySlices>(product, near, far, x, end, totals);
    else multiplyRow<Form, Two, AnySlices>(product, near, far, x, end, totals);
  }
}

// @inline
function multiplyRowRun(product: Product, near: Run, far: Run, x: usize, end: usize, totals: usize): void {
  if (product.form == DotForm.wide) multiplyRowAs<Wide>(product, near, far, x, end, totals);
  else if (!ASC_FEATURE_RELAXED_SIMD) multiplyRowAs<Short>(product, near, far, x, end, totals);
  else if (product.form == DotForm.byte16) multiplyRowAs<Byte16>(product, near, far, x, end, totals);
  else if (product.form == DotForm.byte32) multiplyRowAs<Byte32>(product, near, far, x, end, totals);
  else multiplyRow<Magnitudes, Eight, AnySlices>(product, near, far, x, end, totals);
}

/**
 * A task is a panel of the first half with one of the second. With an odd count, the middle one is paired with itself.
 * Scratch: five lines for the micro-kernel, and two runs.
 */
function multiplyRows(begin: u32, end: u32, totals: usize, product: Product): void {
  const w = product.w;
  const pairs = ceilDiv(w.rows, PANEL) / 2;
  const half = ceilDiv(w.rows, 2 * PANEL);
  const nearRun = changetype<Run>(totals + 5 * LINE);
  const farRun = changetype<Run>(totals + 5 * LINE + rowRunBytes(product));
  const isStored = takesAsStored(w, takesOneSlice(product));
  const isUnpacked = needsUnpacking(w);
  for (let near = begin; near < end; near++) {
    const far = near < pairs ? near + half : near;
    for (let row: u32 = 0; row < product.m; row++) {
      for (let i: u32 = 0; i < unrolled(8); i++) v128.store(totals, i32x4.splat(0), i * 16);
      for (let block: u32 = 0, before: u32 = 0; block < w.blocks; block += product.runBlocks) {
        const bytes = bytesInRun(product, before);
        const x = product.prepared + product.m * before + row * bytes;
        const count = min(product.runBlocks, w.blocks - block);
        if (isStored) {
          openStoredRun(nearRun, w, near, block, count);
          openStoredRun(farRun, w, far, block, count);
        } else {
          openCentredRun(nearRun, w, near, block, count);
          openCentredRun(farRun, w, far, block, count);
        }
        if (isUnpacked) {
          unpackRowRun(product, nearRun, near, block);
          unpackRowRun(product, farRun, far, block);
        }
        startRowScratch(totals, product, nearRun, farRun);
        multiplyRowRun(product, nearRun, farRun, x, x + bytes, totals);
        before += bytes;
      }
      writeTotals(product, near, row, 1, totals);
      if (far != near) writeTotals(product, far, row, 1, totals + LINE);
    }
  }
}

/** Widens the zero points of a run for a byte form. */
function spreadZeroPoints(product: Product, zeros: usize, count: u32, to: usize): void {
  const flip = i32x4.splat(product.flip);
  for (; count > 0; count--, zeros += PANEL, to += LINE) {
    for (let part: u32 = 0; part < unrolled(4); part++) {
      if (product.form == DotForm.byte16)
        v128.store(to, zeroPointsOf(DotForm.byte16, v128.load(zeros), part), part * 16);
      else v128.store(to, i32x4.sub(zeroPointsOf(DotForm.byte32, v128.load(zeros), part), flip), part * 16);
    }
  }
}

/** Σ (code - zero point) for each block of `columns` columns of unpacked bytes. */
function sumCodes(product: Product, codes: usize, zeros: usize, columns: i32, to: usize): void {
  const w = product.w;
  const sums = vectors(4);
  for (; columns > 0; columns -= w.blockSize, to += LINE) {
    const count = min<i32>(columns, w.blockSize);
    for (let part: u32 = 0; part < unrolled(4); part++) {
      const zeroPoints = zeros ? zeroPointsOf(DotForm.byte32, v128.load(zeros), part) : i32x4.splat(w.centre);
      sums[part] = i32x4.mul(i32x4.sub(i32x4.splat(product.flip), zeroPoints), i32x4.splat(count));
    }
    for (const end = codes + count * PANEL; codes < end; codes += LINE) {
      for (let part: u32 = 0; part < unrolled(4); part++) {
        sums[part] = dotAdd<Byte32>(i8x16.splat(1), v128.load(codes, part * 16), sums[part], false);
      }
    }
    for (let part: u32 = 0; part < unrolled(4); part++) v128.store(to, sums[part], part * 16);
    if (zeros) zeros += PANEL;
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

/** Unpacks a run once, for all the tiles that pass over it. */
function openTileRun(product: Product, tileRun: TileRun, panel: u32, block: u32): void {
  const w = product.w;
  const count = min(product.runBlocks, w.blocks - block);
  const column = block * w.blockSize;
  const end = endColumnOf(product, block);
  const parked = changetype<usize>(tileRun) + LINE;
  const run = changetype<Run>(parked + 4 * LINE);
  const zeroPoints = changetype<usize>(run) + runBytes(count);
  const codeSums = zeroPoints + count * LINE;
  const codes = codeSums + count * LINE;
  openCentredRun(run, w, panel, block, count);
  tileRun.codes = codes;
  tileRun.scales = run.scales;
  tileRun.offsets = run.offsets;
  tileRun.zeroPoints = run.zeros ? zeroPoints : 0;
  tileRun.codeSums = product.dialect >= 0 ? codeSums : 0;
  tileRun.sliceColumns = product.sliceColumns;
  tileRun.parked = parked;
  if (!ASC_FEATURE_RELAXED_SIMD || !takesBytes(product.form)) {
    unpack(Unpacked.pairs, w, panel, column, end, w.centre, codes);
    if (product.form == DotForm.short) narrowPairs(codes, end - column);
  } else {
    unpack(Unpacked.bytes, w, panel, column, end, product.flip, codes);
    if (run.zeros) spreadZeroPoints(product, run.zeros, count, zeroPoints);
    if (product.dialect >= 0) sumCodes(product, codes, run.zeros, end - column, codeSums);
  }
}

// @inline
function multiplyTileAs<Rows, Blocks>(
  form: DotForm,
  run: TileRun,
  x: usize,
  end: usize,
  rowStep: u32,
  totals: usize,
): void {
  if (form == DotForm.wide) multiplyTile<Wide, Rows, Blocks>(run, x, end, rowStep, totals);
  else if (!ASC_FEATURE_RELAXED_SIMD) multiplyTile<Short, Rows, Blocks>(run, x, end, rowStep, totals);
  else if (form == DotForm.byte16) multiplyTile<Byte16, Rows, Blocks>(run, x, end, rowStep, totals);
  else multiplyTile<Byte32, Rows, Blocks>(run, x, end, rowStep, totals);
}

// @inline
function multiplyTileOf<Rows>(product: Product, run: TileRun, x: usize, end: usize, rowStep: u32, totals: usize): void {
  if (product.w.blockSize == product.sliceColumns)
    multiplyTileAs<Rows, OneSlice>(product.form, run, x, end, rowStep, totals);
  else multiplyTileAs<Rows, AnySlices>(product.form, run, x, end, rowStep, totals);
}

/** A task is a panel. Scratch: a line of totals for each row and one to spare, and then what openTileRun lays out. */
function multiplyTiles(begin: u32, end: u32, totals: usize, product: Product): void {
  const w = product.w;
  const m = product.m;
  const run = changetype<TileRun>(totals + (m + 1) * LINE);
  for (let panel = begin; panel < end; panel++) {
    clear(totals, (m + 1) * LINE);
    for (let block: u32 = 0, before: u32 = 0; block < w.blocks; block += product.runBlocks) {
      const rowBytes = bytesInRun(product, before);
      let x = product.prepared + m * before;
      let row: u32 = 0;
      openTileRun(product, run, panel, block);
      for (; product.tileRows == 4 && row + 4 <= m; row += 4, x += 4 * rowBytes) {
        multiplyTileOf<Four>(product, run, x, x + rowBytes, rowBytes, totals + row * LINE);
      }
      for (; row < m; row += 2, x += 2 * rowBytes) {
        multiplyTileOf<Two>(product, run, x, x + rowBytes, row + 1 < m ? rowBytes : 0, totals + row * LINE);
      }
      before += rowBytes;
    }
    writeTotals(product, panel, 0, m, totals);
  }
}

export function integerScratchBytes(product: Product): u32 {
  if (product.tileRows == 1) return 5 * LINE + 2 * rowRunBytes(product);
  const blocks = product.runBlocks;
  return (product.m + 6 + 2 * blocks) * LINE + runBytes(blocks) + endColumnOf(product, 0) * 2 * PANEL;
}

/** The tasks of a chain of products are numbered on from one to the next. */
// @inline
function multiplyChain(isTiled: bool, begin: u32, end: u32, scratch: usize, product: Product): void {
  for (;;) {
    const tasks = ceilDiv(product.w.rows, isTiled ? PANEL : 2 * PANEL);
    if (isTiled) multiplyTiles(begin, min(end, tasks), scratch, product);
    else multiplyRows(begin, min(end, tasks), scratch, product);
    if (end <= tasks) return;
    begin = max(begin, tasks) - tasks;
    end -= tasks;
    product = changetype<Product>(product.next);
  }
}

export function matmulInteger(begin: u32, end: u32, scratch: usize, product: Product): void {
  multiplyChain(true, begin, end, scratch, product);
}

export function matmulIntegerRows(begin: u32, end: u32, scratch: usize, product: Product): void {
  multiplyChain(false, begin, end, scratch, product);
}
