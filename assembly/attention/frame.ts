// Sets up the frame of a run, and fetches its blocks of keys and values in the layout of layout.ts.
import { clear, storePair, unrolled } from '../lanes';
import { copySlot } from './cache';
import { Band, RUN_KEYS } from './job';
import { BLOCK_SLOTS, blockBytes, Cache, PANEL_LANES } from './layout';
import { hiddenAmong, nextKey } from './mask';
import { packKeys } from './plain-keys';
import { isScaled } from './widths';

/** The frame of run number `run`, where keys are not listed. Returns the first row that has keys in it; all later rows have too. */
export function frameByPosition(band: Band, run: u32): u32 {
  const firstSlot = band.job.firstSlot;
  let live = band.rows;
  while (live > 0 && band.row(live - 1).oldest + run * RUN_KEYS < band.row(live - 1).reach) live--;
  for (let index = live; index < band.rows; index++) {
    const row = band.row(index);
    const first = row.oldest + run * RUN_KEYS;
    if (index == live) {
      band.begin = (firstSlot + first) % BLOCK_SLOTS;
      band.base = firstSlot + first - band.begin;
    }
    row.begin = firstSlot + first - band.base;
    band.end = row.end = row.begin + min(RUN_KEYS, row.reach - first);
  }
  clear(band.blockTable(), 64);
  return live;
}

/**
 * The frame of the next run that the mask and the bias leave to the band's rows. The first row's `oldest`
 * is the key to go on from. Returns 0, or the number of rows if no key was left.
 */
export function frameByMask(band: Band): u32 {
  const job = band.job;
  const additive = job.additive;
  const firstSlot = job.firstSlot;
  const mask = band.row(0).mask;
  const bias = band.row(0).bias;
  const reach = band.row(0).reach;
  let key = nextKey(true, additive, mask, bias, band.row(0).oldest, reach);
  const begin = (firstSlot + key) % BLOCK_SLOTS;
  let end = begin;
  for (; key < reach && end < begin + RUN_KEYS; key++) {
    store<u32>(band.slots() + end * 4, firstSlot + key);
    if (additive) store<f32>(band.terms(false) + end * 4, load<f32>(mask + key * 4));
    if (bias) store<f32>(band.terms(true) + end * 4, load<f32>(bias + key * 4));
    end += ~hiddenAmong(additive, mask, bias, key) & 1;
  }
  band.row(0).oldest = key;
  for (let index: u32 = 0; index < band.rows; index++) {
    band.row(index).begin = band.begin = begin;
    band.row(index).end = band.end = end;
  }
  clear(band.blockTable(), 64);
  return end > begin ? 0 : band.rows;
}

/** The padding dimensions get whatever follows a value in memory. Their sums are never used. */
function packValues(band: Band, block: usize, begin: u32, end: u32): void {
  const job = band.job;
  const v = job.v + band.kvHead * job.headStep;
  const headBytes = job.headDim * 4;
  for (let place = begin; place < end; place++) {
    let source = v + band.slotAt(place) * job.keyStep;
    let target = block + (place % BLOCK_SLOTS) * (PANEL_LANES * 4);
    for (const stop = source + headBytes; source < stop; source += 64, target += BLOCK_SLOTS * 64) {
      for (let i: u32 = 0; i < unrolled(2); i++) {
        storePair(target + i * BLOCK_SLOTS * 32, 0, v128.load(source, i * 32), v128.load(source, i * 32 + 16));
      }
    }
  }
}

/** Returns a cache's own block if it has each of these places' slots in the right position. Otherwise it fills `copy`. */
function fetchFromCache(band: Band, ofValues: bool, copy: usize, begin: u32, end: u32): usize {
  const cache = changetype<Cache>(band.job.cache);
  const first = band.slotAt(begin);
  const home = cache.blockOf(ofValues, band.kvHead, first);
  const firstFits = first % BLOCK_SLOTS == begin % BLOCK_SLOTS;
  if (firstFits && band.slotAt(end - 1) - first == end - 1 - begin) return home;
  // A mask mostly leaves a long start as it is, and the whole block is copied in the time of a few single slots.
  if (firstFits) memory.copy(copy, home, blockBytes(cache.width, cache.headDim));
  for (let place = begin; place < end; place++) {
    const slot = band.slotAt(place);
    if (firstFits && slot - first == place - begin) continue;
    copySlot(cache, ofValues, copy, place, cache.blockOf(ofValues, band.kvHead, slot), slot);
  }
  return copy;
}

/** The address of block number `index` of the frame. The first call for a block fetches it, with its scales. */
export function fetchBlock(band: Band, ofValues: bool, index: u32): usize {
  const entry = 2 * index + <u32>ofValues;
  let block = load<usize>(band.blockTable() + entry * 4);
  if (block) return block;
  const begin = max(band.begin, index * BLOCK_SLOTS);
  const end = min(band.end, (index + 1) * BLOCK_SLOTS);
  if (band.job.cache) {
    block = fetchFromCache(band, ofValues, band.copy(entry), begin, end);
  } else {
    block = band.copy(entry);
    if (ofValues) packValues(band, block, begin, end);
    else packKeys(band, block, begin, end);
  }
  if (isScaled(band.width)) {
    const scales = band.scales(ofValues) + index * BLOCK_SLOTS * 4;
    for (let i: u32 = 0; i < unrolled(BLOCK_SLOTS / 4); i++) v128.store(scales + i * 16, v128.load(block + i * 16));
  }
  store<usize>(band.blockTable() + entry * 4, block);
  return block;
}
