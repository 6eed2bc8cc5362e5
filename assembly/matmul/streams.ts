// Matmul on a few rows of int8 activations, straight from the packed weights. The rows go in passes of even heights, each of
// which decodes a weight once.
import { ceilDiv, clear } from '../lanes';
import { Coding, LINE, Matrix, PANEL } from '../matrix';
import { Four, One, Three, Two } from '../numbers';
import { openCentredRun, openStoredRun, Run, runBytes } from '../weights/run';
import { unpack, Unpacked } from '../weights/unpack';
import { sliceBytes } from './activations';
import { IntegerProduct } from './integer-product';
import { asFloats, bitsOf, hasWay } from './kinds';
import { multiplyPass } from './micro-kernel';
import { Pass, PASS_BYTES, Source, sourceOf } from './pass';
import { writeTotals } from './product';

/** The columns of a run that is read as it is stored. */
const STORED_RUN: u32 = 4096;
/** Of one whose codes are unpacked into bytes first. */
const UNPACKED_RUN: u32 = 256;
/** The blocks of one whose scales are decoded first. Longer stops would let the streams from memory run dry. */
const DECODED_BLOCKS: u32 = 16;

// The scratch is a pass, and for each panel four lines of totals and a run.
const TOTALS: u32 = PASS_BYTES;
const RUNS: u32 = TOTALS + 8 * LINE;

// @inline
function needsUnpacking(product: IntegerProduct): bool {
  return product.w.table != 0 || product.w.bits != bitsOf(product.kind);
}

/** Only the matrix knows whether its halves need more care than a micro-kernel takes. */
// @inline
function readsStoredScales(product: IntegerProduct): bool {
  return hasWay(product.traits) && !(product.w.coding == Coding.f16 && product.w.hasOddHalves);
}

/** An even number, as a run of 3- or 5-bit codes must begin at a multiple of 32 columns. */
function blocksOfRun(product: IntegerProduct, isStored: bool): u32 {
  const blockSize = product.w.blockSize;
  if (needsUnpacking(product)) return 2 * ceilDiv(UNPACKED_RUN / 2, blockSize);
  const most = 2 * ceilDiv(STORED_RUN / 2, blockSize);
  return isStored ? most : min(most, DECODED_BLOCKS);
}

/** With room for the run's codes, if they are unpacked. */
// @inline
function bytesOfRun(product: IntegerProduct, blocks: u32): u32 {
  return runBytes(blocks) + (needsUnpacking(product) ? product.columnOf(blocks) * PANEL : 0);
}

// @inline
export function streamScratchBytes(product: IntegerProduct): u32 {
  return RUNS + 2 * bytesOfRun(product, min(blocksOfRun(product, true), product.w.blocks));
}

/** Opens `count` blocks of a panel as source 0 or 1 of a pass. */
// @inline
function openSource(
  product: IntegerProduct,
  pass: Pass,
  index: u32,
  run: Run,
  panel: u32,
  block: u32,
  count: u32,
): void {
  const w = product.w;
  const source = sourceOf(pass, index);
  if (readsStoredScales(product)) openStoredRun(run, w, panel, block, count);
  else openCentredRun(run, w, panel, block, count);
  source.codes = run.codes;
  source.scales = run.scales;
  source.offsets = run.offsets;
  source.zeros = run.zeros;
  source.superblocks = changetype<usize>(run) + LINE;
  if (needsUnpacking(product)) {
    source.codes = changetype<usize>(run) + runBytes(count);
    unpack(Unpacked.bytes, w, panel, block * w.blockSize, product.columnOf(block + count), 0, source.codes);
  }
}

/** Points a source at a whole panel, where that needs no preparing. */
// @inline
function pointAtPanel(w: Matrix, source: Source, panel: u32): void {
  source.codes = w.codesAt(panel, 0);
  source.scales = w.scales + panel * w.scaleBytes;
  source.offsets = w.offsets + panel * w.offsetBytes;
  source.zeros = w.zerosAt(panel, 0);
}

// @inline
function multiplyRows(product: IntegerProduct, pass: Pass, rows: u32): void {
  if (rows == 1) multiplyPass<One>(false, product.form, product.kind, pass);
  else if (rows == 2) multiplyPass<Two>(false, product.form, product.kind, pass);
  else if (rows == 3) multiplyPass<Three>(false, product.form, product.kind, pass);
  else multiplyPass<Four>(false, product.form, product.kind, pass);
}

/** Goes through panels that need preparing, a run at a time. The pass is set up for their whole length. */
function streamRuns(product: IntegerProduct, pass: Pass, runBlocks: u32, near: u32, far: u32, rows: u32): void {
  const w = product.w;
  const sources: u32 = pass.last == sourceOf(pass, 0) ? 1 : 2;
  const runs = changetype<usize>(pass) + RUNS;
  const runStep = bytesOfRun(product, runBlocks);
  const activationStep =
    ((runBlocks * w.blockSize) >> ctz(product.sliceColumns)) * sliceBytes(product.form, product.sliceColumns);
  const rowEnd = pass.end;
  for (let block: u32 = 0; block < w.blocks; block += runBlocks) {
    const count = min(runBlocks, w.blocks - block);
    for (let index: u32 = 0; index < sources; index++) {
      openSource(product, pass, index, changetype<Run>(runs + index * runStep), index == 0 ? near : far, block, count);
    }
    pass.end = pass.x + min<usize>(activationStep, rowEnd - pass.x);
    multiplyRows(product, pass, rows);
    pass.x = pass.end;
  }
}

/** A task is a panel of the first half with one of the second. With an odd count, the middle one is paired with itself. */
export function multiplyStreams(begin: u32, end: u32, pass: Pass, product: IntegerProduct): void {
  const w = product.w;
  const pairs = ceilDiv(w.rows, PANEL) / 2;
  const half = ceilDiv(w.rows, 2 * PANEL);
  const isStored = readsStoredScales(product);
  const runBlocks = min(blocksOfRun(product, isStored), w.blocks);
  const passes = ceilDiv(product.m, product.tileRows);
  const least = product.m / passes;
  const taller = product.m % passes;
  const isReady = isStored && w.coding <= Coding.f16 && !needsUnpacking(product);
  const totals = changetype<usize>(pass) + TOTALS;
  sourceOf(pass, 0).totals = totals;
  pass.traits = isStored ? product.traits : asFloats(product.traits, w.hasCentredOffsets());
  pass.rowStep = product.rowBytes;
  pass.flip = product.flip * 0x01010101;
  pass.centre = <f32>(<i32>(w.centre - w.zeroPoint));
  for (let near = begin; near < end; near++) {
    const far = near < pairs ? near + half : near;
    for (let index: u32 = 0, row: u32 = 0; index < passes; index++) {
      const rows = least + <u32>(index < taller);
      clear(totals, 2 * rows * LINE);
      sourceOf(pass, 1).totals = totals + rows * LINE;
      // A pass of one row always takes two panels.
      pass.last = sourceOf(pass, <u32>(rows == 1 || far != near));
      pass.x = product.prepared + row * product.rowBytes;
      pass.end = pass.x + product.rowBytes;
      if (isReady) {
        pointAtPanel(w, sourceOf(pass, 0), near);
        pointAtPanel(w, sourceOf(pass, 1), far);
        multiplyRows(product, pass, rows);
      } else {
        streamRuns(product, pass, runBlocks, near, far, rows);
      }
      writeTotals(product, near, row, rows, totals);
      if (far != near) writeTotals(product, far, row, rows, totals + rows * LINE);
      row += rows;
    }
  }
}
