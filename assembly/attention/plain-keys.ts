// Keys in plain arrays have a dimension in each lane, and the first product needs a key in each lane. So they are
// transposed, four keys by four dimensions at a time: into a block if several tiles will read them, and otherwise on the
// way to the sums. Either way each score adds its terms in the same order as in tiles.ts, and has the same bits.
import { loadSplat, multiplyAdd, unrolled, vectors } from '../lanes';
import { Four, numberOf, One, Three, Two } from '../numbers';
import { Band, FRAME_BYTES, partialBytes } from './job';
import { BLOCK_SLOTS, paddedDimensions, PANEL_LANES, placeOf } from './layout';

/** A place outside the band's run gives the nearest key inside it. Its score is never used. */
// @inline
function keyAt(band: Band, place: u32): usize {
  const job = band.job;
  return job.k + band.kvHead * job.headStep + band.slotAt(min(max(place, band.begin), band.end - 1)) * job.keyStep;
}

/** Lanes 0 and 1 of two vectors in turn, or else lanes 2 and 3. */
// @inline
function interleave(high: bool, a: v128, b: v128): v128 {
  return high ? v128.shuffle<u32>(a, b, 2, 6, 3, 7) : v128.shuffle<u32>(a, b, 0, 4, 1, 5);
}

/** The low halves of two vectors, or else their high halves. */
// @inline
function join(high: bool, a: v128, b: v128): v128 {
  return high ? v128.shuffle<u64>(a, b, 1, 3) : v128.shuffle<u64>(a, b, 0, 2);
}

/** Fills the places [begin, end) of a block of keys. */
export function packKeys(band: Band, block: usize, begin: u32, end: u32): void {
  const headDim = band.job.headDim;
  for (let place = begin & ~3; place < end; place += 4) {
    const key0 = keyAt(band, place);
    const key1 = keyAt(band, place + 1);
    const key2 = keyAt(band, place + 2);
    const key3 = keyAt(band, place + 3);
    let target = block + placeOf(4, paddedDimensions(headDim), place % BLOCK_SLOTS, 0);
    for (let at: usize = 0; at < headDim * 4; at += 16, target += 4 * PANEL_LANES * 4) {
      const a = v128.load(key0 + at);
      const b = v128.load(key1 + at);
      const c = v128.load(key2 + at);
      const d = v128.load(key3 + at);
      for (let i: u32 = 0; i < unrolled(4); i++) {
        v128.store(target + i * PANEL_LANES * 4, join(i % 2 == 1, interleave(i >= 2, a, b), interleave(i >= 2, c, d)));
      }
    }
  }
}

/** Two sets of four keys go side by side, so that neither waits for its own sums. */
function scoreUnpacked<Rows>(band: Band, first: u32, begin: u32, end: u32): void {
  const headBytes = band.job.headDim * 4;
  const queries = band.query(first);
  const queryStep = partialBytes(band.job.headDim);
  const sums = vectors(8);
  const pairs = vectors(4);
  for (let place = begin; place < end; place += 8) {
    const key0 = keyAt(band, place);
    const key1 = keyAt(band, place + 1);
    const key2 = keyAt(band, place + 2);
    const key3 = keyAt(band, place + 3);
    const key4 = keyAt(band, place + 4);
    const key5 = keyAt(band, place + 5);
    const key6 = keyAt(band, place + 6);
    const key7 = keyAt(band, place + 7);
    for (let i = 0; i < unrolled(8); i++) sums[i] = f32x4.splat(0);
    for (let at: u32 = 0; at < headBytes; at += 16) {
      const x = queries + at;
      for (let i: u32 = 0; i < unrolled(4); i++) {
        // Loading the keys again for the last two dimensions costs less than finding registers for them.
        if (i % 2 == 0) {
          pairs[0] = interleave(i == 2, v128.load(key0 + at), v128.load(key1 + at));
          pairs[1] = interleave(i == 2, v128.load(key2 + at), v128.load(key3 + at));
          pairs[2] = interleave(i == 2, v128.load(key4 + at), v128.load(key5 + at));
          pairs[3] = interleave(i == 2, v128.load(key6 + at), v128.load(key7 + at));
        }
        const low = join(i % 2 == 1, pairs[0], pairs[1]);
        const high = join(i % 2 == 1, pairs[2], pairs[3]);
        for (let row: u32 = 0; row < unrolled(4); row++) {
          if (row < numberOf<Rows>()) {
            const query = loadSplat(x + row * queryStep + i * 4);
            sums[2 * row] = multiplyAdd(query, low, sums[2 * row]);
            sums[2 * row + 1] = multiplyAdd(query, high, sums[2 * row + 1]);
          }
        }
        if (i < 3 && headBytes - at == (i + 1) * 4) break;
      }
    }
    for (let i: u32 = 0; i < unrolled(8); i++) {
      if (i / 2 < numberOf<Rows>())
        v128.store(band.scores(0) + place * 4 + ((i / 2) * FRAME_BYTES + (i % 2) * 16), sums[i]);
    }
  }
}

/** The dot products of a band's only tile with the keys at the places [begin, end), which are multiples of 8. */
export function scorePlainKeys(band: Band, first: u32, rows: u32, begin: u32, end: u32): void {
  if (rows == 4) scoreUnpacked<Four>(band, first, begin, end);
  else if (rows == 3) scoreUnpacked<Three>(band, first, begin, end);
  else if (rows == 2) scoreUnpacked<Two>(band, first, begin, end);
  else scoreUnpacked<One>(band, first, begin, end);
}
