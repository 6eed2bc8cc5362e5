// Matmul on float activations. K goes in runs of 256 columns: their weights fit the L1 cache as floats, and summing each
// run apart keeps the rounding error of a long row small. Quantized weights give the bits that their dense form would.
//
// Scratch: RUN lines of expanded weights, then a line of totals for each activation row.
import { clear } from '../lanes';
import { DENSE, LINE, PANEL } from '../matrix';
import { denseRow, denseTile } from './dense-tiles';
import { expand, expandAndMultiply } from './expand';
import { Product, writeTotals } from './product';

const RUN: u32 = 256;

export function matmulFloat(begin: u32, end: u32, scratch: usize, product: Product): void {
  const w = product.w;
  const m = product.m;
  const cols = w.cols;
  const totals = scratch + RUN * LINE;
  for (let panel = begin; panel < end; panel++) {
    clear(totals, m * LINE);
    for (let column: u32 = 0; column < cols; column += RUN) {
      const columns = min(RUN, cols - column);
      let weights = scratch;
      if (w.bits == DENSE) weights = w.codesOf(panel * PANEL) + column * LINE;
      else expand(w, panel * PANEL, column, column + columns, weights);
      for (let row: u32 = 0; row < m; row += 2) {
        const x = product.x + (row * cols + column) * 4;
        if (row + 1 < m) denseTile(weights, x, x + cols * 4, columns, totals + row * LINE);
        else denseRow(weights, x, columns, totals + row * LINE);
      }
    }
    writeTotals(product, panel, 0, m, totals);
  }
}

/** One activation row on quantized weights, which never leave the registers. Scratch: one line. */
export function matmulFloatRow(begin: u32, end: u32, totals: usize, product: Product): void {
  const w = product.w;
  for (let panel = begin; panel < end; panel++) {
    clear(totals, LINE);
    for (let column: u32 = 0; column < w.cols; column += RUN) {
      expandAndMultiply(w, panel * PANEL, column, min(column + RUN, w.cols), product.x + column * 4, totals);
    }
    writeTotals(product, panel, 0, 1, totals);
  }
}
