// Matmul on int8 activations. integer-tiles.ts takes the codes and the whole zero points; the rest of a weight adds
//
//   total += ((offset - fraction · weight scale) · Σ x) · activation scale, block by block
//
// Scratch: 512 bytes.
import { clear, loadSplat, multiplyAdd, unrolled } from '../lanes';
import { EightBits, FourBits, LINE, Matrix, PANEL, TwoBits, UNIT } from '../matrix';
import { HEADER, HEADER_SCALE, HEADER_SUM, preparedRowBytes } from './activations';
import { Byte16, BYTE16, Byte32, BYTE32, unitBytes, Wide } from './dot';
import { multiplyRow, multiplyTile } from './integer-tiles';
import { Product, TILE_ROWS, writeTotals } from './product';

// @inline
function multiplyAs<Form, Bits>(w: Matrix, first: u32, rows: u32, x: usize, totals: usize): void {
  if (rows == 1) return multiplyRow<Form, Bits>(w, first, x, totals);
  multiplyTile<Form, Bits>(w, first, x, totals);
  multiplyTile<Form, Bits>(w, first + 8, x, totals + 32);
}

// @inline
function multiplyNarrow<Bits>(form: u32, w: Matrix, first: u32, rows: u32, x: usize, totals: usize): void {
  if (ASC_FEATURE_RELAXED_SIMD) {
    if (form == BYTE32) return multiplyAs<Byte32, Bits>(w, first, rows, x, totals);
    if (form == BYTE16) return multiplyAs<Byte16, Bits>(w, first, rows, x, totals);
  }
  multiplyAs<Wide, Bits>(w, first, rows, x, totals);
}

function addOffsets(form: u32, w: Matrix, first: u32, rows: u32, x: usize, totals: usize): void {
  const blockStep = rows * (HEADER + (w.blockSize / UNIT) * unitBytes(form));
  const offsets = w.offsets;
  const fractions = w.fractions;
  let item = w.blockItemsOf(first);
  for (const end = item + w.blocks * LINE; item < end; item += LINE, x += blockStep) {
    for (let part: u32 = 0; part < unrolled(4); part++) {
      let offset = offsets ? v128.load(offsets + item + part * 16) : f32x4.splat(0);
      if (fractions) {
        const scales = v128.load(w.scales + item + part * 16);
        offset = f32x4.sub(offset, f32x4.mul(v128.load(fractions + item + part * 16), scales));
      }
      for (let row: u32 = 0; row < unrolled(4); row++) {
        const total = totals + (row * LINE + part * 16);
        const term = f32x4.mul(offset, loadSplat(x + (row * HEADER + HEADER_SUM)));
        v128.store(total, multiplyAdd(term, loadSplat(x + (row * HEADER + HEADER_SCALE)), v128.load(total)));
        if (rows == 1) break;
      }
    }
  }
}

export function matmulInteger(begin: u32, end: u32, totals: usize, product: Product): void {
  const w = product.w;
  const form = product.form;
  const m = product.m;
  const rowBytes = preparedRowBytes(w, form);
  for (let panel = begin; panel < end; panel++) {
    const first = panel * PANEL;
    for (let row: u32 = 0; row < m;) {
      const rows = m - row >= TILE_ROWS ? TILE_ROWS : 1;
      const x = product.tiles + row * rowBytes;
      clear(totals, rows * LINE);
      if (w.bits == 4) multiplyNarrow<FourBits>(form, w, first, rows, x, totals);
      else if (w.bits == 2) multiplyNarrow<TwoBits>(form, w, first, rows, x, totals);
      else multiplyAs<Wide, EightBits>(w, first, rows, x, totals);
      if (w.offsets | w.fractions) addOffsets(form, w, first, rows, x, totals);
      writeTotals(product, panel, row, rows, totals);
      row += rows;
    }
  }
}
