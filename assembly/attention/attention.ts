// out = softmax(q · kᵀ · scale + bias + additive mask) · v, over the keys that each row sees.
//
// A row is one head of one query. Its visible keys, in order, are cut into runs of 256. Each run gets a softmax of its
// own (shares.ts), and the runs are then merged in order (merge.ts). Runs are counted from a row's first visible key and
// never from a slot, so the result depends on nothing but the visible keys in order.
//
// A band is up to 64 rows that read the same KV head. It goes through one run at a time, in tiles of up to four rows
// (tiles.ts), so that the run's keys and values are read from memory once. The frame (frame.ts) is the few blocks that
// hold this run for all rows of the band. A place is a position in the frame, and each row sees one unbroken range of
// places. Where a mask leaves gaps (mask.ts), a band goes query by query, or with a bias row by row, and its frame
// holds only the visible keys.
//
// A unit of work for a thread is a band. Where that would give too few units, as for one query, it is one run of a band.
import { ceilDiv, clear, storePair } from '../lanes';
import { fetchBlock, frameByMask, frameByPosition } from './frame';
import { Attention, Band, BAND_ROWS, FRAME_BYTES, Partial, PARTIAL_HEADER, partialBytes } from './job';
import { BLOCK_SLOTS, paddedDimensions, PANEL_LANES, placeOf, STRIP } from './layout';
import { reachOf } from './mask';
import { finishRow, mergeRun, sharedPartial } from './merge';
import { scorePlainKeys } from './plain-keys';
import { quantizeHead } from './quantize';
import { weighKeys } from './shares';
import { multiplyTile, TILE_ROWS } from './tiles';
import { isScaled } from './widths';

/** The dot products of a tile's queries with the keys at the places [begin, end), widened to whole strips. */
function scoreKeys<Element>(band: Band, first: u32, rows: u32, begin: u32, end: u32): void {
  const width = <u32>sizeof<Element>();
  const headDim = band.job.headDim;
  if (!isScaled(width) && band.readsInPlace()) {
    scorePlainKeys(band, first, rows, begin - (begin % STRIP), ceilDiv(end, STRIP) * STRIP);
    return;
  }
  const product = band.product();
  product.x = band.query(first);
  product.xStep = partialBytes(headDim);
  product.panelStep = PANEL_LANES * paddedDimensions(headDim) * width;
  product.stepBytes = PANEL_LANES * 4;
  product.steps = isScaled(width) ? ceilDiv(headDim, 2) : headDim;
  product.sumStep = FRAME_BYTES;
  product.continues = false;
  for (let place = begin - (begin % STRIP); place < end; place += product.outputs) {
    const block = place / BLOCK_SLOTS;
    product.panels = fetchBlock(band, false, block) + placeOf(width, paddedDimensions(headDim), place % BLOCK_SLOTS, 0);
    product.outputs = ceilDiv(min(end, (block + 1) * BLOCK_SLOTS) - place, STRIP) * STRIP;
    product.sums = band.scores(0) + place * 4;
    multiplyTile<Element>(rows, band.job.roomy != 0, product);
    // The shares will need the values' scales.
    if (isScaled(width)) fetchBlock(band, true, block);
  }
}

/** Adds the values at the places [begin, end) to the sums of some of a tile's rows, as far as one block holds them. */
function mixValues<Element>(
  band: Band,
  block: u32,
  inTile: u32,
  rows: u32,
  begin: u32,
  end: u32,
  partials: usize,
): void {
  begin = max(begin, block * BLOCK_SLOTS);
  end = min(end, (block + 1) * BLOCK_SLOTS);
  if (begin >= end) return;
  const job = band.job;
  const width = <u32>sizeof<Element>();
  const headDim = job.headDim;
  const product = band.product();
  product.x = isScaled(width) ? band.shares(inTile) + begin * 2 : band.scores(inTile) + begin * 4;
  product.xStep = FRAME_BYTES;
  product.outputs = paddedDimensions(headDim);
  product.sums = partials + inTile * partialBytes(headDim) + PARTIAL_HEADER;
  product.sumStep = partialBytes(headDim);
  product.continues = true;
  if (!isScaled(width) && band.readsInPlace() && band.slotAt(end - 1) - band.slotAt(begin) == end - 1 - begin) {
    // Plain values already have a dimension in each lane.
    product.panels = job.v + band.kvHead * job.headStep + band.slotAt(begin) * job.keyStep;
    product.panelStep = PANEL_LANES * 4;
    product.stepBytes = job.keyStep;
  } else {
    product.panels = fetchBlock(band, true, block) + placeOf(width, BLOCK_SLOTS, 0, begin % BLOCK_SLOTS);
    product.panelStep = PANEL_LANES * BLOCK_SLOTS * width;
    product.stepBytes = PANEL_LANES * 4;
  }
  product.steps = isScaled(width) ? (end - begin) / 2 : end - begin;
  multiplyTile<Element>(rows, job.roomy != 0, product);
}

/** Fills the partials of `rows` rows from `first` on. A later row's run never begins or ends before an earlier row's. */
function attendTile<Element>(band: Band, first: u32, rows: u32, partials: usize): void {
  const integers = isInteger<Element>();
  const top = band.row(first);
  const bottom = band.row(first + rows - 1);
  // A step of integers takes two keys.
  const begin = integers ? top.begin & ~1 : top.begin;
  const end = integers ? (bottom.end + 1) & ~1 : bottom.end;
  scoreKeys<Element>(band, first, rows, begin, end);

  clear(partials, rows * partialBytes(band.job.headDim));
  weighKeys<Element>(band, first, rows, begin, end, partials);

  // A share of zero hides an integer. It would not hide a float that is NaN, so there the tile takes only the keys that
  // all its rows see, and each row takes its own earlier and later keys alone.
  const commonBegin = integers ? begin : bottom.begin;
  const commonEnd = integers ? end : max(top.end, commonBegin);
  for (let block = begin / BLOCK_SLOTS; block * BLOCK_SLOTS < end; block++) {
    for (let i: u32 = 0; i < rows && band.row(first + i).begin < commonBegin; i++) {
      const row = band.row(first + i);
      mixValues<Element>(band, block, i, 1, row.begin, min(commonBegin, row.end), partials);
    }
    mixValues<Element>(band, block, 0, rows, commonBegin, commonEnd, partials);
    if (min(end, (block + 1) * BLOCK_SLOTS) <= commonEnd) continue;
    for (let i: u32 = 0; i < rows; i++)
      mixValues<Element>(band, block, i, 1, commonEnd, band.row(first + i).end, partials);
  }
}

function prepareRows(band: Band, first: u32): void {
  const job = band.job;
  const headDim = job.headDim;
  for (let index: u32 = 0; index < band.rows; index++) {
    const row = band.row(index);
    row.sum = 0;
    row.offset = job.offsetOf(band.kvHead, first + index);
    const query = (first + index) / job.group;
    row.mask = job.maskOf(query);
    row.bias = job.biasOf((band.kvHead - query) * job.group + first + index, query);
    if (job.spans && !band.listsKeys) {
      row.oldest = load<u32>(job.spanOf(query));
      row.reach = load<u32>(job.spanOf(query) + 4);
    } else {
      row.reach = reachOf(job.causal, job.queries, job.keys, query);
      row.oldest = row.reach - min(row.reach, job.window);
    }
    row.factor = job.scale;
    const q = job.q + row.offset;
    const copy = band.query(index);
    if (isScaled(band.width)) row.factor *= quantizeHead(q, headDim, 2, copy);
    else
      for (let at: usize = 0; at < headDim * 4; at += 32)
        storePair(copy + at, 0, v128.load(q + at), v128.load(q + at, 16));
  }
}

/** The runs [firstRun, endRun) of the band that starts at row `first` of its KV head. */
function attendBand(band: Band, first: u32, firstRun: u32, endRun: u32): void {
  const job = band.job;
  const rows = band.rows;
  prepareRows(band, first);
  // Only a walk through the mask tells where a later run starts.
  if (band.listsKeys) for (let run: u32 = 0; run < firstRun; run++) frameByMask(band);
  for (let run = firstRun; run < endRun; run++) {
    const live = band.listsKeys ? frameByMask(band) : frameByPosition(band, run);
    if (job.partials) clear(sharedPartial(job, band.kvHead, run, first), live * partialBytes(job.headDim));
    else if (live == rows) break;
    for (let index = live; index < rows; index += TILE_ROWS) {
      const height = min(TILE_ROWS, rows - index);
      const partials = job.partials ? sharedPartial(job, band.kvHead, run, first + index) : band.partials();
      if (band.width == 4) attendTile<f32>(band, index, height, partials);
      else if (band.width == 2) attendTile<i16>(band, index, height, partials);
      else attendTile<i8>(band, index, height, partials);
      for (let i: u32 = 0; i < height && !job.partials; i++) {
        const row = band.row(index + i);
        mergeRun(job, row, changetype<Partial>(partials + i * partialBytes(job.headDim)), job.out + row.offset);
      }
    }
  }
  for (let i: u32 = 0; i < rows && !job.partials; i++) finishRow(job, band.row(i), job.out + band.row(i).offset);
}

export function attention(begin: u32, end: u32, scratch: usize, job: Attention): void {
  const band = changetype<Band>(scratch);
  band.job = job;
  band.width = job.width();
  band.listsKeys = job.spans != 0 && load<u32>(job.spanOf(job.queries)) == 0;
  const rowsInHead = job.queries * job.group;
  const bandsInHead = ceilDiv(rowsInHead, BAND_ROWS);
  const unitsInBand = job.partials ? job.runs : 1;
  for (let unit = begin; unit < end;) {
    const firstRun = unit % unitsInBand;
    const units = min(unitsInBand - firstRun, end - unit);
    const index = unit / unitsInBand;
    band.kvHead = index / bandsInHead;
    // Causal bands grow longer towards the end. Taking those first leaves the threads the least to wait for.
    let first = (bandsInHead - 1 - (index % bandsInHead)) * BAND_ROWS;
    for (const stop = min(first + BAND_ROWS, rowsInHead); first < stop; first += band.rows) {
      const sharingList = job.bias ? 1 : job.group - (first % job.group);
      band.rows = min(stop - first, band.listsKeys ? sharingList : BAND_ROWS);
      attendBand(band, first, firstRun, job.partials ? firstRun + units : job.runs);
    }
    unit += units;
  }
}
