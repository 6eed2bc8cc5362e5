// Writes, moves and reads the slots of a KV cache, whose layout is in layout.ts. A slot's elements are spread over its
// block, so they go one by one: a slot is written once, and attention then reads it again for every later token.
import { BLOCK_SLOTS, Cache, placeOf, scaleAt } from './layout';
import { quantizeHead } from './quantize';

/** How far a dimension of a slot is from its first. That is the same for every slot. */
// @inline
function spread<Element>(ofValues: bool, dimension: u32): usize {
  const width = <u32>sizeof<Element>();
  const place = ofValues ? placeOf(width, BLOCK_SLOTS, dimension, 0) : placeOf(width, 0, 0, dimension);
  return place - placeOf(width, 0, 0, 0);
}

/** Fills the slot whose first element is at `target`: from another slot, or else from floats or 16-bit codes in a row. */
function fillElements<Element>(ofValues: bool, headDim: u32, target: usize, source: usize, fromSlot: bool): void {
  for (let i: u32 = 0; i < headDim; i++) {
    const offset = spread<Element>(ofValues, i);
    store<Element>(target + offset, load<Element>(source + (fromSlot ? offset : i * max(<u32>sizeof<Element>(), 2))));
  }
}

function fillSlot(cache: Cache, ofValues: bool, block: usize, slot: u32, source: usize, fromSlot: bool): void {
  const target = block + cache.placeOf(ofValues, slot, 0);
  if (cache.width == 4) fillElements<u32>(ofValues, cache.headDim, target, source, fromSlot);
  else if (cache.width == 2) fillElements<u16>(ofValues, cache.headDim, target, source, fromSlot);
  else fillElements<u8>(ofValues, cache.headDim, target, source, fromSlot);
}

/** Stores `x`, [tokens][kvHeads][headDim], from `slot` on. `codes` is scratch for the 16-bit codes of one head. */
export function appendCache(cache: Cache, ofValues: bool, slot: u32, tokens: u32, x: usize, codes: usize): void {
  const width = cache.width;
  const headDim = cache.headDim;
  for (; tokens > 0; tokens--, slot++) {
    for (let kvHead: u32 = 0; kvHead < cache.kvHeads; kvHead++, x += headDim * 4) {
      const block = cache.blockOf(ofValues, kvHead, slot);
      if (width != 4) store<f32>(scaleAt(block, slot), quantizeHead(x, headDim, width, codes));
      fillSlot(cache, ofValues, block, slot, width == 4 ? x : codes, false);
    }
  }
}

/** Copies one slot of the block `source` to a slot of the block `target`. */
export function copySlot(cache: Cache, ofValues: bool, target: usize, to: u32, source: usize, from: u32): void {
  if (cache.width != 4) store<u32>(scaleAt(target, to), load<u32>(scaleAt(source, from)));
  fillSlot(cache, ofValues, target, to, source + cache.placeOf(ofValues, from, 0), true);
}

/** Copies the keys or the values of all KV heads from one slot to another. */
export function moveSlot(cache: Cache, ofValues: bool, to: u32, from: u32): void {
  for (let kvHead: u32 = 0; kvHead < cache.kvHeads; kvHead++) {
    copySlot(cache, ofValues, cache.blockOf(ofValues, kvHead, to), to, cache.blockOf(ofValues, kvHead, from), from);
  }
}

/** What one element stands for, exactly. */
export function elementOf(cache: Cache, ofValues: bool, kvHead: u32, slot: u32, dimension: u32): f64 {
  const block = cache.blockOf(ofValues, kvHead, slot);
  const at = block + cache.placeOf(ofValues, slot, dimension);
  if (cache.width == 4) return load<f32>(at);
  return <f64>(cache.width == 2 ? load<i16>(at) : load<i8>(at)) * load<f32>(scaleAt(block, slot));
}

/** The reverse of appendCache. */
export function readCache(cache: Cache, ofValues: bool, slot: u32, tokens: u32, out: usize): void {
  for (; tokens > 0; tokens--, slot++) {
    for (let kvHead: u32 = 0; kvHead < cache.kvHeads; kvHead++) {
      for (let i: u32 = 0; i < cache.headDim; i++, out += 4)
        store<f32>(out, <f32>elementOf(cache, ofValues, kvHead, slot, i));
    }
  }
}
