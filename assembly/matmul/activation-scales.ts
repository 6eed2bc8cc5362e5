// The scales of a row's blocks, for int8-block activations. With a = max|x|, a block gets a pair of floats: its scale a / 127, and
// the inverse 127 / a. The scale is NaN if the block holds a NaN or an infinity, and the inverse is 0 where it would overflow.
//
// A whole row is done at once, so that four blocks share each division and no block waits for its own.
import { ceilDiv, magnitudeBits, storeVectors, transposed, unrolled, vectors } from '../lanes';
import { Matrix } from '../matrix';

/** Each block first has two vectors of its largest magnitudes. */
const PARTIAL: u32 = 32;

// @inline
export function scalesScratchBytes(w: Matrix): u32 {
  return ceilDiv(w.blocks, 4) * 4 * PARTIAL;
}

// @inline
function findLargest(x: usize, columns: u32, blockSize: u32, to: usize): void {
  const largest = vectors(2);
  for (const end = x + columns * 4; x < end; to += PARTIAL) {
    const stop = x + min(end - x, blockSize * 4);
    for (let i: u32 = 0; i < unrolled(2); i++) largest[i] = i32x4.splat(0);
    do {
      for (let i: u32 = 0; i < unrolled(2); i++) {
        const larger = i32x4.max_u(magnitudeBits(v128.load(x, i * 16)), magnitudeBits(v128.load(x, 32 + i * 16)));
        largest[i] = i32x4.max_u(largest[i], larger);
      }
      x += 64;
    } while (x < stop);
    storeVectors(to, largest, 2);
  }
}

/** Gives the blocks of a large group the same magnitudes: their largest gather in the last one, and then spread back. */
function joinGroups(w: Matrix, partials: usize): void {
  const last = w.blocks - 1;
  for (let turn: u32 = 0; turn < 2 * last; turn++) {
    const block = turn < last ? turn : 2 * last - 1 - turn;
    if (w.groupOf(block) != w.groupOf(block + 1)) continue;
    for (let at = partials + block * PARTIAL, end = at + PARTIAL; at < end; at += 16) {
      const larger = i32x4.max_u(v128.load(at), v128.load(at, PARTIAL));
      v128.store(at, larger);
      v128.store(at, larger, PARTIAL);
    }
  }
}

/** Leaves the pairs at the start of `scratch`. `columns` is a multiple of 16. */
export function findScales(w: Matrix, x: usize, columns: u32, scratch: usize): void {
  findLargest(x, columns, w.blockSize, scratch);
  if (w.groupIndex) joinGroups(w, scratch);
  const infinity = f32x4.splat(Infinity);
  const top = f32x4.splat(127);
  const blocks = vectors(4);
  for (let from = scratch, to = scratch; from < scratch + w.blocks * PARTIAL; from += 4 * PARTIAL, to += 32) {
    for (let i: u32 = 0; i < unrolled(4); i++) {
      blocks[i] = i32x4.max_u(v128.load(from, i * PARTIAL), v128.load(from, i * PARTIAL + 16));
    }
    let largest = i32x4.splat(0);
    for (let lane: u32 = 0; lane < unrolled(4); lane++) {
      largest = i32x4.max_u(largest, transposed(blocks[0], blocks[1], blocks[2], blocks[3], lane));
    }
    const steps = f32x4.div(top, largest);
    const inverses = v128.and(steps, f32x4.lt(steps, infinity));
    const scales = v128.bitselect(f32x4.div(largest, top), f32x4.splat(NaN), f32x4.lt(largest, infinity));
    v128.store(to, v128.shuffle<u32>(scales, inverses, 0, 4, 1, 5));
    v128.store(to, v128.shuffle<u32>(scales, inverses, 2, 6, 3, 7), 16);
  }
}
