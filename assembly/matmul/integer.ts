// Matmul on int8 activations. block-sums.ts takes the codes and the whole zero points; the rest of a weight then adds
//
//   total += ((offset - fraction · weight scale) · Σ x) · activation scale, block by block
//
// Scratch: two lines of parked sums, lines of totals (two, or one for each row of the tiles), then a run of unpacked blocks.
import { ceilDiv, clear, loadSplat, multiplyAdd } from '../lanes';
import { EightBits, FourBits, LINE, Matrix, PANEL, TwoBits } from '../matrix';
import { HEADER_SCALE, HEADER_SUM, preparedBlockBytes, preparedRowBytes } from './activations';
import { Byte16, BYTE16, Byte32, BYTE32, formOf, Short, SHORT, Wide } from './dot';
import { multiplyRow } from './integer-row';
import { multiplyTile } from './integer-tile';
import { Product, writeTotals } from './product';
import { unpackBlocks } from './unpack';

// @inline
function offsetsAt(fractional: bool, w: Matrix, offsets: usize, item: usize): v128 {
  if (!fractional) return v128.load(offsets + item);
  const rest = f32x4.mul(v128.load(w.fractions + item), v128.load(w.scales + item));
  return f32x4.sub(offsets ? v128.load(offsets + item) : f32x4.splat(0), rest);
}

// @inline
function sumOffsets(fractional: bool, w: Matrix, first: u32, x: usize, blockBytes: u32, totals: usize): void {
  const offsets = w.offsets;
  let t0 = v128.load(totals);
  let t1 = v128.load(totals + 16);
  let t2 = v128.load(totals + 32);
  let t3 = v128.load(totals + 48);
  let item = w.blockItemsOf(first);
  for (const end = item + w.blocks * LINE; item < end; item += LINE, x += blockBytes) {
    const sum = loadSplat(x + HEADER_SUM);
    const scale = loadSplat(x + HEADER_SCALE);
    t0 = multiplyAdd(f32x4.mul(offsetsAt(fractional, w, offsets, item), sum), scale, t0);
    t1 = multiplyAdd(f32x4.mul(offsetsAt(fractional, w, offsets, item + 16), sum), scale, t1);
    t2 = multiplyAdd(f32x4.mul(offsetsAt(fractional, w, offsets, item + 32), sum), scale, t2);
    t3 = multiplyAdd(f32x4.mul(offsetsAt(fractional, w, offsets, item + 48), sum), scale, t3);
  }
  v128.store(totals, t0);
  v128.store(totals + 16, t1);
  v128.store(totals + 32, t2);
  v128.store(totals + 48, t3);
}

function finishRows(product: Product, panel: u32, firstRow: u32, rows: u32, totals: usize): void {
  const w = product.w;
  for (let row: u32 = 0; w.offsets | w.fractions && row < rows; row++) {
    const x = product.x + (firstRow + row) * preparedRowBytes(w, product.form);
    const blockBytes = preparedBlockBytes(w, product.form);
    if (w.fractions) sumOffsets(true, w, panel * PANEL, x, blockBytes, totals + row * LINE);
    else sumOffsets(false, w, panel * PANEL, x, blockBytes, totals + row * LINE);
  }
  writeTotals(product, panel, firstRow, rows, totals);
}

/** A unit is a panel of the first half with one of the second. With an odd count, the middle one is paired with itself. */
function multiplyRows<Form, Bits>(begin: u32, end: u32, parked: usize, product: Product): void {
  const w = product.w;
  const gap = ceilDiv(w.rows, PANEL) / 2;
  const half = ceilDiv(w.rows, 2 * PANEL);
  const rowBytes = preparedRowBytes(w, formOf<Form>());
  const totals = parked + 2 * LINE;
  for (let near = begin; near < end; near++) {
    const far = near < gap ? near + half : near;
    for (let row: u32 = 0, x = product.x; row < product.m; row++, x += rowBytes) {
      clear(totals, 2 * LINE);
      multiplyRow<Form, Bits>(w, near * PANEL, far * PANEL, x, totals, parked);
      finishRows(product, near, row, 1, totals);
      if (far != near) finishRows(product, far, row, 1, totals + LINE);
    }
  }
}

/** A unit is a panel. An odd last row is paired with itself. */
function multiplyTiles<Form, Bits>(begin: u32, end: u32, parked: usize, product: Product): void {
  const w = product.w;
  const m = product.m;
  const runBlocks = product.runBlocks;
  const rowBytes = preparedRowBytes(w, formOf<Form>());
  const blockBytes = preparedBlockBytes(w, formOf<Form>());
  const totals = parked + 2 * LINE;
  const unpacked = totals + ceilDiv(m, 2) * 2 * LINE;
  for (let panel = begin; panel < end; panel++) {
    clear(totals, unpacked - totals);
    for (let block: u32 = 0; block < w.blocks; block += runBlocks) {
      unpackBlocks<Form, Bits>(w, panel * PANEL, block, min(block + runBlocks, w.blocks), unpacked);
      const bytes = min(runBlocks * blockBytes, rowBytes - block * blockBytes);
      for (let row: u32 = 0, x = product.x + block * blockBytes; row < m; row += 2, x += 2 * rowBytes) {
        multiplyTile<Form>(
          unpacked,
          x,
          row + 1 < m ? x + rowBytes : x,
          x + bytes,
          blockBytes,
          totals + row * LINE,
          parked,
        );
      }
    }
    finishRows(product, panel, 0, m, totals);
  }
}

// @inline
function multiplyAs<Form, Bits>(tiled: bool, begin: u32, end: u32, scratch: usize, product: Product): void {
  if (tiled) multiplyTiles<Form, Bits>(begin, end, scratch, product);
  else multiplyRows<Form, Bits>(begin, end, scratch, product);
}

// @inline
function multiplyNarrow<Bits>(tiled: bool, begin: u32, end: u32, scratch: usize, product: Product): void {
  if (ASC_FEATURE_RELAXED_SIMD) {
    if (product.form == SHORT) return multiplyAs<Short, Bits>(tiled, begin, end, scratch, product);
    if (product.form == BYTE32) return multiplyAs<Byte32, Bits>(tiled, begin, end, scratch, product);
    if (product.form == BYTE16) return multiplyAs<Byte16, Bits>(tiled, begin, end, scratch, product);
  }
  multiplyAs<Wide, Bits>(tiled, begin, end, scratch, product);
}

// @inline
function multiply(tiled: bool, begin: u32, end: u32, scratch: usize, product: Product): void {
  const bits = product.w.bits;
  if (bits == 4) multiplyNarrow<FourBits>(tiled, begin, end, scratch, product);
  else if (bits == 2) multiplyNarrow<TwoBits>(tiled, begin, end, scratch, product);
  else multiplyAs<Wide, EightBits>(tiled, begin, end, scratch, product);
}

export function matmulInteger(begin: u32, end: u32, scratch: usize, product: Product): void {
  multiply(true, begin, end, scratch, product);
}

export function matmulIntegerRows(begin: u32, end: u32, scratch: usize, product: Product): void {
  multiply(false, begin, end, scratch, product);
}
