// Matmul on int8 activations, by a chain of matrices: streams.ts for a few rows, and tiles.ts for many.
import { ceilDiv } from '../lanes';
import { PANEL } from '../matrix';
import { IntegerProduct } from './integer-product';
import { isTile } from './kinds';
import { Pass } from './pass';
import { multiplyStreams, streamScratchBytes } from './streams';
import { multiplyTiles, tileScratchBytes } from './tiles';

export function integerScratchBytes(product: IntegerProduct): u32 {
  return isTile(product.kind) ? tileScratchBytes(product) : streamScratchBytes(product);
}

/** The tasks of a chain of products are numbered on from one to the next. */
// @inline
function multiplyChain(isTiled: bool, begin: u32, end: u32, scratch: usize, product: IntegerProduct): void {
  for (;;) {
    const tasks = ceilDiv(product.w.rows, isTiled ? PANEL : 2 * PANEL);
    if (isTiled) multiplyTiles(begin, min(end, tasks), changetype<Pass>(scratch), product);
    else multiplyStreams(begin, min(end, tasks), changetype<Pass>(scratch), product);
    if (end <= tasks) return;
    begin = max(begin, tasks) - tasks;
    end -= tasks;
    product = changetype<IntegerProduct>(product.next);
  }
}

export function matmulInteger(begin: u32, end: u32, scratch: usize, product: IntegerProduct): void {
  multiplyChain(true, begin, end, scratch, product);
}

export function matmulIntegerRows(begin: u32, end: u32, scratch: usize, product: IntegerProduct): void {
  multiplyChain(false, begin, end, scratch, product);
}
