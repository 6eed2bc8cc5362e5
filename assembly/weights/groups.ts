// Weights with a groupIndex, such as GPTQ's in act-order, are stored with their columns sorted by group. The integer kernels then
// see plain blocks, and the activations are moved to the same places as they are quantized.
//
// Groups may be uneven. One that is larger than a block takes several, each with a copy of its scale, and one that ends early
// leaves places that no column has. Their codes and their activations are 0. src/core/weights/groups.ts chooses the places.
import { clear, onesOf, storeVectors, unrolled, vectors } from '../lanes';
import { LINE, Matrix, PANEL } from '../matrix';
import { bitOfColumn } from './codes';

// @shared
@unmanaged
export class Sorting {
  /** Packed as if it had no groupIndex. */
  from: Matrix;
  to: Matrix;
  /** Where the first panel of `from` goes. */
  firstPanel: u32;
}

// @inline
function sortCodes(from: usize, w: Matrix, to: usize): void {
  const bits = w.bits;
  const mask = i32x4.splat(onesOf(bits));
  const line = vectors(4);
  clear(to, w.lines * LINE);
  for (let column: u32 = 0; column < w.cols; column++) {
    const place = w.placeOf(column);
    const source = from + ((column * bits) / 32) * LINE;
    const target = to + ((place * bits) / 32) * LINE;
    const down = bitOfColumn(bits, column);
    const up = bitOfColumn(bits, place);
    for (let part: u32 = 0; part < unrolled(4); part++) {
      const codes = v128.and(i32x4.shr_u(v128.load(source, part * 16), down), mask);
      line[part] = v128.or(i32x4.shl(codes, up), v128.load(target, part * 16));
    }
    storeVectors(target, line, 4);
  }
}

/** Gives each block of a panel the `bytes` that its group has in a plane. */
function copyToBlocks(from: usize, w: Matrix, to: usize, bytes: u32): void {
  for (let block: u32 = 0; block < w.blocks; block++, to += bytes) {
    const source = from + w.groupOf(block) * bytes;
    for (let at: u32 = 0; at < bytes; at += 16) v128.store(to + at, v128.load(source + at));
  }
}

/** A unit of work is a panel. */
export function sortByGroup(begin: u32, end: u32, _scratch: usize, job: Sorting): void {
  const from = job.from;
  const w = job.to;
  for (let panel = begin; panel < end; panel++) {
    const to = job.firstPanel + panel;
    sortCodes(from.codesAt(panel, 0), w, w.codesAt(to, 0));
    copyToBlocks(from.scales + panel * from.scaleBytes, w, w.scales + to * w.scaleBytes, w.scaleBytes / w.blocks);
    if (w.offsets) copyToBlocks(from.offsets + panel * from.offsetBytes, w, w.offsets + to * w.offsetBytes, LINE);
    if (w.zeros) copyToBlocks(from.zerosAt(panel, 0), w, w.zerosAt(to, 0), PANEL);
    if (w.fractions) copyToBlocks(from.fractionsAt(panel, 0), w, w.fractionsAt(to, 0), LINE);
  }
}
