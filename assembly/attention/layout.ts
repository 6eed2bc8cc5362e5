// How keys and values lie in memory for attention. A KV cache keeps them this way, and plain arrays are copied into it.
//
// Attention is two matrix products. In the first, queries times keys, each key is an output and the sum goes over the
// dimensions. In the second, shares times values, each dimension is an output and the sum goes over the keys. Both keep
// one output in each SIMD lane, so neither ever adds the lanes of a vector together.
//
// A slot holds the key and the value of one token. A block holds either the keys or the values of 64 slots, for one KV
// head. It is cut into panels of 8 outputs, and a panel lists its terms step by step:
//
//   block of keys      [8 panels of 8 slots] [steps over the dimensions] [8 slots] [elements of a step]
//   block of values    [panels of 8 dimensions] [steps over the 64 slots] [8 dimensions] [elements of a step]
//
// A step is one float, or two neighbouring integers, which is what one lane of the 16-bit dot product takes. A block of
// integers starts with 64 float scales, one for each slot. Dimensions are padded to a multiple of 16.
import { ceilDiv } from '../lanes';
import { isScaled } from './widths';

// @shared
export const BLOCK_SLOTS: u32 = 64;
/** The micro-kernel works on whole strips of this many outputs, which is two panels. */
// @shared
export const STRIP: u32 = 16;
export const PANEL_LANES: u32 = 8;

// @inline
export function paddedDimensions(headDim: u32): u32 {
  return ceilDiv(headDim, STRIP) * STRIP;
}

// @inline
export function scaleBytes(width: u32): u32 {
  return isScaled(width) ? BLOCK_SLOTS * 4 : 0;
}

// @inline
export function blockBytes(width: u32, headDim: u32): u32 {
  return scaleBytes(width) + BLOCK_SLOTS * paddedDimensions(headDim) * width;
}

/** Where an element is in a block. `depth` is the number of terms that each output has room for. */
// @inline
export function placeOf(width: u32, depth: u32, output: u32, term: u32): usize {
  const inPair = isScaled(width) ? term & 1 : 0;
  const inPanel = output % PANEL_LANES;
  const lane = isScaled(width) ? 2 * inPanel : inPanel;
  return scaleBytes(width) + ((output - inPanel) * depth + (term - inPair) * PANEL_LANES + lane + inPair) * width;
}

/** The blocks of 64 slots, as [kvHeads][keys, values]. The blocks of other pages may lie between them. */
// @shared
@unmanaged
export class Page {
  address: usize;
  /** Bytes from a block to the next. */
  blockStep: u32;
}

/** The record of a KV cache. Its slots form a ring: slot s is in page (s / 64) mod `ringPages`. */
// @shared
@unmanaged
export class Cache {
  /** An array of Page. Only the entries of pages with slots in use mean anything. */
  table: usize;
  ringPages: u32;
  width: u32;
  kvHeads: u32;
  headDim: u32;

  blockOf(ofValues: bool, kvHead: u32, slot: u32): usize {
    const page = changetype<Page>(this.table + ((slot / BLOCK_SLOTS) % this.ringPages) * offsetof<Page>());
    return page.address + (2 * kvHead + <u32>ofValues) * page.blockStep;
  }

  /** Where one dimension of a slot's key or value is in its block. */
  placeOf(ofValues: bool, slot: u32, dimension: u32): usize {
    return ofValues
      ? placeOf(this.width, BLOCK_SLOTS, dimension, slot % BLOCK_SLOTS)
      : placeOf(this.width, paddedDimensions(this.headDim), slot % BLOCK_SLOTS, dimension);
  }
}

// @inline
export function scaleAt(block: usize, slot: u32): usize {
  return block + (slot % BLOCK_SLOTS) * 4;
}
