// Matmul on float activations. K goes in runs of 256 columns: their weights fit the L1 cache as floats, and adding up each run
// apart keeps the rounding error of a long row small. Every format gives the bits that its dense f32 form would.
//
// Scratch: a run of floats, a run of unpacked codes, a line of totals for each activation row, and the panel's scales.
import { clear } from '../lanes';
import { LINE } from '../matrix';
import { Four, One, Six, Two } from '../numbers';
import { expand, expandAndMultiply } from '../weights/expand';
import { openRun, Run, runBytes } from '../weights/run';
import { denseTile } from './dense-tiles';
import { Product, writeTotals } from './product';

// @shared
export const FLOAT_RUN: u32 = 256;
const CODES_AT: u32 = FLOAT_RUN * LINE;
const TOTALS_AT: u32 = CODES_AT + (FLOAT_RUN / 4) * LINE;

export function floatScratchBytes(m: u32, blocks: u32): u32 {
  return TOTALS_AT + m * LINE + runBytes(blocks);
}

/** `tileRows` is how many rows of a whole panel fit the registers. 3 stands for 6 rows of half a panel. */
// @inline
function multiplyRun(product: Product, weights: usize, x: usize, columns: u32, totals: usize): void {
  const tileRows = product.tileRows;
  const rowStep = product.w.cols * 4;
  for (let left = product.m; left > 0;) {
    let rows: u32 = 1;
    // Two tiles of 4 rows are quicker than one of 6 and one of 2.
    if (ASC_FEATURE_RELAXED_SIMD && left >= 6 && (tileRows == 3 || (tileRows == 6 && left != 8))) {
      rows = 6;
      if (tileRows == 6) {
        denseTile<Six, Four>(weights, x, rowStep, columns, totals);
      } else {
        denseTile<Six, Two>(weights, x, rowStep, columns, totals);
        denseTile<Six, Two>(weights + LINE / 2, x, rowStep, columns, totals + LINE / 2);
      }
    } else if (left >= 4 && tileRows >= 4) {
      rows = 4;
      denseTile<Four, Four>(weights, x, rowStep, columns, totals);
    } else if (left >= 2) {
      rows = 2;
      denseTile<Two, Four>(weights, x, rowStep, columns, totals);
    } else {
      denseTile<One, Four>(weights, x, 0, columns, totals);
    }
    left -= rows;
    x += rows * rowStep;
    totals += rows * LINE;
  }
}

/** With `isFused` there is one activation row, and the floats never leave the registers. */
// @inline
function multiplyPanels(isFused: bool, begin: u32, end: u32, scratch: usize, product: Product): void {
  const w = product.w;
  const totals = scratch + TOTALS_AT;
  const run = changetype<Run>(totals + product.m * LINE);
  for (let panel = begin; panel < end; panel++) {
    clear(totals, product.m * LINE);
    openRun(run, w, panel, 0, w.blocks);
    for (let column: u32 = 0; column < w.cols; column += FLOAT_RUN) {
      const stop = min(column + FLOAT_RUN, w.cols);
      const x = product.x + column * 4;
      if (isFused && w.bits == 32) denseTile<One, Four>(w.codesAt(panel, column), x, 0, stop - column, totals);
      else if (isFused) expandAndMultiply(w, panel, run, column, stop, scratch + CODES_AT, x, totals);
      else
        multiplyRun(
          product,
          expand(w, panel, run, column, stop, scratch + CODES_AT, scratch),
          x,
          stop - column,
          totals,
        );
    }
    writeTotals(product, panel, 0, product.m, totals);
  }
}

export function matmulFloat(begin: u32, end: u32, scratch: usize, product: Product): void {
  multiplyPanels(false, begin, end, scratch, product);
}

export function matmulFloatRow(begin: u32, end: u32, scratch: usize, product: Product): void {
  multiplyPanels(true, begin, end, scratch, product);
}
