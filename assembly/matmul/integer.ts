// Matmul on int8 activations. block-sums.ts takes the codes and the whole zero points; the rest of a weight then adds
//
//   total += ((offset - fraction · weight scale) · Σ x) · activation scale, block by block
//
// Scratch: two lines of parked sums, a line of totals for each activation row, then a run of unpacked blocks.
import { clear, loadSplat, multiplyAdd } from '../lanes';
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

function addOffsets(w: Matrix, first: u32, x: usize, blockBytes: u32, totals: usize): void {
  if (w.fractions) sumOffsets(true, w, first, x, blockBytes, totals);
  else sumOffsets(false, w, first, x, blockBytes, totals);
}

function multiplyPanels<Form, Bits>(begin: u32, end: u32, parked: usize, product: Product): void {
  const w = product.w;
  const m = product.m;
  const runBlocks = product.runBlocks;
  const tiled = runBlocks ? m & ~1 : 0;
  const rowBytes = preparedRowBytes(w, formOf<Form>());
  const blockBytes = preparedBlockBytes(w, formOf<Form>());
  const totals = parked + 2 * LINE;
  const unpacked = totals + m * LINE;
  for (let panel = begin; panel < end; panel++) {
    const first = panel * PANEL;
    clear(totals, m * LINE);
    for (let block: u32 = 0; tiled && block < w.blocks; block += runBlocks) {
      unpackBlocks<Form, Bits>(w, first, block, min(block + runBlocks, w.blocks), unpacked);
      const bytes = min(runBlocks * blockBytes, rowBytes - block * blockBytes);
      for (let row: u32 = 0, x = product.x + block * blockBytes; row < tiled; row += 2, x += 2 * rowBytes) {
        multiplyTile<Form>(unpacked, x, x + rowBytes, x + bytes, blockBytes, totals + row * LINE, parked);
      }
    }
    for (let row = tiled; row < m; row++) {
      multiplyRow<Form, Bits>(w, first, product.x + row * rowBytes, totals + row * LINE, parked);
    }
    if (w.offsets | w.fractions) {
      for (let row: u32 = 0; row < m; row++)
        addOffsets(w, first, product.x + row * rowBytes, blockBytes, totals + row * LINE);
    }
    writeTotals(product, panel, m, totals);
  }
}

// @inline
function multiplyNarrow<Bits>(begin: u32, end: u32, scratch: usize, product: Product): void {
  if (ASC_FEATURE_RELAXED_SIMD) {
    if (product.form == SHORT) return multiplyPanels<Short, Bits>(begin, end, scratch, product);
    if (product.form == BYTE32) return multiplyPanels<Byte32, Bits>(begin, end, scratch, product);
    if (product.form == BYTE16) return multiplyPanels<Byte16, Bits>(begin, end, scratch, product);
  }
  multiplyPanels<Wide, Bits>(begin, end, scratch, product);
}

export function matmulInteger(begin: u32, end: u32, scratch: usize, product: Product): void {
  const bits = product.w.bits;
  if (bits == 4) multiplyNarrow<FourBits>(begin, end, scratch, product);
  else if (bits == 2) multiplyNarrow<TwoBits>(begin, end, scratch, product);
  else multiplyPanels<Wide, EightBits>(begin, end, scratch, product);
}
