// Writes, moves and reads the slots of a KV cache, whose layout is in layout.ts. A slot's elements are spread over its
// block, so they go one by one: a slot is written once, and attention then reads it again for every later token.
import { BLOCK_SLOTS, Cache, placeOf, scaleAt } from './layout';
import { quantizeHead } from './quantize';
import { isScaled } from './widths';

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

/** Elements are only copied here, so nothing matters but their size. */
function fillSlot(cache: Cache, ofValues: bool, block: usize, slot: u32, source: usize, fromSlot: bool): void {
  const target = block + cache.placeOf(ofValues, slot, 0);
  if (cache.width == 4) fillElements<u32>(ofValues, cache.headDim, target, source, fromSlot);
  else if (cache.width == 2) fillElements<u16>(ofValues, cache.headDim, target, source, fromSlot);
  else fillElements<u8>(ofValues, cache.headDim, target, source, fromSlot);
}

/** Tokens on their way into a cache or out of it. A unit of work is the keys of one KV head, or its values. */
// @shared
@unmanaged
export class Tokens {
  cache: usize;
  firstSlot: u32;
  count: u32;
  /** Both are [count][kvHeads][headDim]. */
  k: usize;
  v: usize;

  // @inline
  headOf(unit: u32, token: u32): usize {
    const cache = changetype<Cache>(this.cache);
    return (unit % 2 ? this.v : this.k) + (token * cache.kvHeads + unit / 2) * cache.headDim * 4;
  }
}

/** `scratch` takes the 16-bit codes of one head. */
export function appendCache(begin: u32, end: u32, scratch: usize, job: Tokens): void {
  const cache = changetype<Cache>(job.cache);
  const width = cache.width;
  for (let unit = begin; unit < end; unit++) {
    const ofValues = unit % 2 == 1;
    for (let token: u32 = 0; token < job.count; token++) {
      const slot = job.firstSlot + token;
      const x = job.headOf(unit, token);
      const block = cache.blockOf(ofValues, unit / 2, slot);
      if (isScaled(width)) store<f32>(scaleAt(block, slot), quantizeHead(x, cache.headDim, width, scratch));
      fillSlot(cache, ofValues, block, slot, isScaled(width) ? scratch : x, false);
    }
  }
}

/** Copies one slot of the block `source` to a slot of the block `target`. */
export function copySlot(cache: Cache, ofValues: bool, target: usize, to: u32, source: usize, from: u32): void {
  if (isScaled(cache.width)) store<u32>(scaleAt(target, to), load<u32>(scaleAt(source, from)));
  fillSlot(cache, ofValues, target, to, source + cache.placeOf(ofValues, from, 0), true);
}

// @shared
@unmanaged
export class Move {
  cache: usize;
  target: u32;
  source: u32;
  count: u32;
}

/** The two ranges of slots may overlap, so this could not run twice. It is a single unit, which threads never share. */
export function moveSlots(begin: u32, end: u32, scratch: usize, job: Move): void {
  const cache = changetype<Cache>(job.cache);
  for (let i: u32 = 0; i < job.count; i++) {
    const offset = job.target < job.source ? i : job.count - 1 - i;
    const to = job.target + offset;
    const from = job.source + offset;
    for (let part: u32 = 0; part < 2 * cache.kvHeads; part++) {
      const ofValues = part % 2 == 1;
      copySlot(
        cache,
        ofValues,
        cache.blockOf(ofValues, part / 2, to),
        to,
        cache.blockOf(ofValues, part / 2, from),
        from,
      );
    }
  }
}

/** What one element stands for, exactly. */
export function elementOf(cache: Cache, ofValues: bool, kvHead: u32, slot: u32, dimension: u32): f64 {
  const block = cache.blockOf(ofValues, kvHead, slot);
  const at = block + cache.placeOf(ofValues, slot, dimension);
  if (!isScaled(cache.width)) return load<f32>(at);
  return <f64>(cache.width == 2 ? load<i16>(at) : load<i8>(at)) * load<f32>(scaleAt(block, slot));
}

/** The reverse of appendCache. */
export function readCache(begin: u32, end: u32, scratch: usize, job: Tokens): void {
  const cache = changetype<Cache>(job.cache);
  for (let unit = begin; unit < end; unit++) {
    for (let token: u32 = 0; token < job.count; token++) {
      const out = job.headOf(unit, token);
      for (let i: u32 = 0; i < cache.headDim; i++)
        store<f32>(out + i * 4, <f32>elementOf(cache, unit % 2 == 1, unit / 2, job.firstSlot + token, i));
    }
  }
}
