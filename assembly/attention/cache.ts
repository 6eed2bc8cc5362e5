// Writes, moves and reads the slots of a KV cache, whose layout is in layout.ts. These go element by element: a slot is
// written once, and attention then reads it again for every later token.
import { Cache, scaleAt } from './layout';
import { quantizeHead } from './quantize';

// @inline
function copyElement(width: u32, target: usize, source: usize): void {
  if (width == 4) store<u32>(target, load<u32>(source));
  else if (width == 2) store<u16>(target, load<u16>(source));
  else store<u8>(target, load<u8>(source));
}

/** Stores `x`, [tokens][kvHeads][headDim], from `slot` on. `codes` is scratch for the 16-bit codes of one head. */
export function appendCache(cache: Cache, ofValues: bool, slot: u32, tokens: u32, x: usize, codes: usize): void {
  const width = cache.width;
  const headDim = cache.headDim;
  for (; tokens > 0; tokens--, slot++) {
    for (let kvHead: u32 = 0; kvHead < cache.kvHeads; kvHead++, x += headDim * 4) {
      const block = cache.blockOf(ofValues, kvHead, slot);
      if (width != 4) store<f32>(scaleAt(block, slot), quantizeHead(x, headDim, width, codes));
      for (let i: u32 = 0; i < headDim; i++) {
        copyElement(width, block + cache.placeOf(ofValues, slot, i), width == 4 ? x + i * 4 : codes + i * 2);
      }
    }
  }
}

/** Copies one slot of the block `source` to a slot of the block `target`. */
export function copySlot(cache: Cache, ofValues: bool, target: usize, to: u32, source: usize, from: u32): void {
  const width = cache.width;
  if (width != 4) copyElement(4, scaleAt(target, to), scaleAt(source, from));
  // Two slots' elements are the same distance apart in every dimension.
  source += cache.placeOf(ofValues, from, 0) - cache.placeOf(ofValues, to, 0);
  for (let i: u32 = 0; i < cache.headDim; i++) {
    const place = cache.placeOf(ofValues, to, i);
    copyElement(width, target + place, source + place);
  }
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
