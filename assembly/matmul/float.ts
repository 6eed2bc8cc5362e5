// Matmul on float activations. K goes in runs of 256 columns: their weights fit the L1 cache as floats, and adding up each run
// apart keeps the rounding error of a long row small. Every format gives the bits that its dense f32 form would.
//
// Scratch: a run of floats, a run of unpacked codes, a line of totals for each activation row, and the panel's scales.
import { clear } from '../lanes';
import { LINE } from '../matrix';
import { Four, One, Two } from '../numbers';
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

// @inline
function multiplyRun(product: Product, weights: usize, x: usize, columns: u32, totals: usize): void {
  const m = product.m;
  const rowStep = product.w.cols * 4;
  let row: u32 = 0;
  for (; product.tileRows == 4 && row + 4 <= m; row += 4) {
    denseTile<Four>(weights, x + row * rowStep, rowStep, columns, totals + row * LINE);
  }
  for (; row + 2 <= m; row += 2) denseTile<Two>(weights, x + row * rowStep, rowStep, columns, totals + row * LINE);
  if (row < m) denseTile<One>(weights, x + row * rowStep, 0, columns, totals + row * LINE);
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
      if (isFused && w.bits == 32) denseTile<One>(w.codesAt(panel, column), x, 0, stop - column, totals);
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
