// From the rows of a ggml tensor to the panels of matrix.ts, four rows at a time. Every code and scale keeps its bits.
import { clear, transposed, unrolled } from '../../lanes';
import { Coding, LINE, Matrix, PANEL } from '../../matrix';
import { storeQuads } from '../codes';
import { bytePlaceOf, factorsPlaceOf, halfPlaceOf, HALVES_BYTES, SUPERBLOCK } from '../scales';
import { GGML_BLOCK_BYTES, GgmlBlock } from './block';
import { GgmlCode, readBlock } from './types';

/** Four blocks, and then eight quads. */
// @shared
export const GGML_PACK_SCRATCH_BYTES: u32 = 4 * GGML_BLOCK_BYTES + 8 * 16;

function storeFactors(w: Matrix, panel: usize, row: u32, superblock: u32, factors: usize): void {
  const count = SUPERBLOCK >> ctz(w.blockSize);
  let to = panel + factorsPlaceOf(w, superblock * count) + bytePlaceOf(row);
  for (const end = factors + count; factors < end; to += PANEL) {
    let byte: u32 = load<u8>(factors++);
    if (w.coding == Coding.halfTimesNibble) byte |= (<u32>load<u8>(factors++)) << 4;
    store<u8>(to, byte);
  }
}

/** Stores the scales or the offsets of a row's block number `index` in its panel of a plane. */
// @inline
function storeScales(w: Matrix, panel: usize, row: u32, index: u32, bits: u32, factors: usize): void {
  const coding = w.coding;
  if (coding == Coding.power) {
    store<u8>(panel + index * PANEL + bytePlaceOf(row), bits);
    return;
  }
  store<u16>(panel + index * HALVES_BYTES + halfPlaceOf(row), bits);
  if (coding != Coding.f16) storeFactors(w, panel, row, index, factors);
}

/** `codes` is at 32 columns of the first of four blocks. */
// @inline
function storeCodes(bits: u32, codes: usize, quads: usize, to: usize): void {
  for (let half: u32 = 0; half < unrolled(2); half++) {
    const a = v128.load(codes, half * 16);
    const b = v128.load(codes, half * 16 + GGML_BLOCK_BYTES);
    const c = v128.load(codes, half * 16 + 2 * GGML_BLOCK_BYTES);
    const d = v128.load(codes, half * 16 + 3 * GGML_BLOCK_BYTES);
    for (let quad: u32 = 0; quad < unrolled(4); quad++) {
      v128.store(quads, transposed(a, b, c, d, quad), (half * 4 + quad) * 16);
    }
  }
  if (bits == 2) storeQuads(2, to, quads);
  else if (bits == 3) storeQuads(3, to, quads);
  else if (bits == 4) storeQuads(4, to, quads);
  else if (bits == 5) storeQuads(5, to, quads);
  else if (bits == 6) storeQuads(6, to, quads);
  else storeQuads(8, to, quads);
}

/** A unit of work is a panel. One of the type's blocks has `values` weights in `blockBytes` bytes. */
// @shared
@unmanaged
export class GgmlPacking {
  type: GgmlCode;
  values: u32;
  blockBytes: u32;
  /** Its `rows` rows fill panels from `firstPanel` on. */
  source: usize;
  rows: u32;
  w: Matrix;
  firstPanel: u32;
}

export function packGgml(begin: u32, end: u32, scratch: usize, job: GgmlPacking): void {
  const w = job.w;
  const rows = job.rows;
  const values = job.values;
  const count = w.cols / values;
  const bits = w.bits;
  for (let first = begin * PANEL; first < min(end * PANEL, rows); first += 4) {
    const panel = job.firstPanel + first / PANEL;
    const present = min(rows - first, 4);
    const scales = w.scales + panel * w.scaleBytes;
    const offsets = w.offsets ? w.offsets + panel * w.offsetBytes : 0;
    let to = w.codesAt(panel, 0) + (first % PANEL) * 4;
    if (present < 4) clear(scratch, 4 * GGML_BLOCK_BYTES);
    for (let index: u32 = 0; index < count; index++) {
      for (let row = first, at = scratch; row < first + present; row++, at += GGML_BLOCK_BYTES) {
        const block = changetype<GgmlBlock>(at);
        readBlock(job.type, job.source + (row * count + index) * job.blockBytes, block);
        storeScales(w, scales, row, index, block.scale, at + offsetof<GgmlBlock>('scaleFactors'));
        if (offsets) storeScales(w, offsets, row, index, block.offset, at + offsetof<GgmlBlock>('offsetFactors'));
      }
      for (let column: u32 = 0; column < values; column += 32, to += bits * LINE) {
        storeCodes(bits, changetype<GgmlBlock>(scratch).codesAt(column), scratch + 4 * GGML_BLOCK_BYTES, to);
      }
    }
  }
}
