// out = softmax(q · kᵀ · scale + additive mask) · v over the visible keys. q and out are [queries][heads][headDim].
//
// Only the list of visible keys is ever read, in order, so a result does not depend on the slots that they sit in. A row is
// one head of one query. A unit of work is up to 16 rows that share a KV head and a list: with a mask they are of one query.
// A row whose f32 scores are not all finite has them worked out again in f64.
//
// Scratch: the list and the mask's terms, then for each row its query (later its sums) and its scores (later its shares).
import { ceilDiv, clear, firstLanes, loadOrZero, magnitudeBits, storeUpTo, unsignedMaxAcross } from '../lanes';
import { softmaxRow } from '../softmax';
import { mixValues, OneRow, scoreKeys, TwoRows } from './tiles';

const UNIT_ROWS: u32 = 16;
/** Keys that all rows of a unit go through before the next, so that they are read from the L1 cache. */
const KEY_RUN: u32 = 32;

/** Written by src/ops/attention.ts. */
@unmanaged
export class Attention {
  q: usize;
  k: usize;
  v: usize;
  out: usize;
  /** [queries][keys], or 0. */
  mask: usize;
  /** The mask holds floats to add, where -Infinity hides; otherwise bytes, where 0 hides. */
  additive: u32;
  causal: u32;
  queries: u32;
  keys: u32;
  heads: u32;
  /** Query heads for each KV head. */
  group: u32;
  headDim: u32;
  /** Bytes from a key to the next, and from a KV head to the next. */
  keyStep: u32;
  headStep: u32;
  scale: f32;
  /** How many keys a query sees, its own included, or 0 for no limit. */
  window: u32;

  /** The slots that causality leaves to a query. */
  // @inline
  reachOf(query: u32): u32 {
    return this.causal ? max<i32>(query + 1 + this.keys - this.queries, 0) : this.keys;
  }

  /** Where a row is in q and out. Rows of a KV head count through its group, then through the queries. */
  // @inline
  offsetOf(kvHead: u32, row: u32): usize {
    return ((row / this.group) * this.heads + kvHead * this.group + (row % this.group)) * this.headDim * 4;
  }
}

/** Lists the keys that a query sees, and returns their count. Entries up to a whole vector point at key 0. */
function listVisible(job: Attention, query: u32, list: usize, terms: usize): u32 {
  const reach = job.reachOf(query);
  const keyStep = job.keyStep;
  const first = query * job.keys;
  const oldest = job.window ? reach - min(reach, job.window) : 0;
  let count: u32 = 0;
  if (!job.mask) {
    for (; oldest + count < reach; count++) store<u32>(list + count * 4, (oldest + count) * keyStep);
  } else if (job.additive) {
    for (let key = oldest; key < reach; key++) {
      const term = load<f32>(job.mask + (first + key) * 4);
      store<u32>(list + count * 4, key * keyStep);
      store<f32>(terms + count * 4, term);
      count += <u32>(term != <f32>-Infinity);
    }
  } else {
    for (let key = oldest, mask = job.mask + first; key < reach; key++) {
      store<u32>(list + count * 4, key * keyStep);
      count += <u32>(load<u8>(mask + key) != 0);
    }
  }
  v128.store(list + count * 4, i32x4.splat(0));
  return count;
}

/** Adds the mask's terms, if any, and says whether every score is finite. */
function settleScores(scores: usize, terms: usize, count: i32): bool {
  let largest = i32x4.splat(0);
  for (let at: usize = 0; count > 0; count -= 4, at += 16) {
    let values = v128.load(scores + at);
    if (terms) {
      values = f32x4.add(values, v128.load(terms + at));
      v128.store(scores + at, values);
    }
    largest = i32x4.max_u(largest, magnitudeBits(count < 4 ? v128.and(values, firstLanes(count)) : values));
  }
  return i32x4.extract_lane(unsignedMaxAcross(largest), 0) < 0x7f800000;
}

function wideScore(job: Attention, q: usize, key: usize, term: usize): f64 {
  let sum: f64 = 0;
  for (let at: usize = 0; at < job.headDim * 4; at += 4) sum += <f64>load<f32>(q + at) * <f64>load<f32>(key + at);
  const score = sum * <f64>job.scale + (term ? <f64>load<f32>(term) : 0);
  return abs(score) < Infinity ? score : NaN;
}

/** Scores less their maximum fit f32 again, unless an input is not finite: then they are NaN. */
function rescore(job: Attention, q: usize, k: usize, list: usize, terms: usize, count: u32, scores: usize): void {
  let maximum: f64 = -Infinity;
  for (let pass = 0; pass < 2; pass++) {
    for (let at: usize = 0; at < count * 4; at += 4) {
      const score = wideScore(job, q, k + load<u32>(list + at), terms ? terms + at : 0);
      if (pass == 0) maximum = max(maximum, score);
      else store<f32>(scores + at, <f32>(score - maximum));
    }
  }
}

function attendUnit(job: Attention, kvHead: u32, first: u32, rows: u32, scratch: usize): void {
  const headDim = job.headDim;
  const headBytes = ceilDiv(headDim, 4) * 16;
  const listBytes = ceilDiv(job.keys + 4, 4) * 16;
  const rowStep = headBytes + listBytes;
  const counts = scratch;
  const list = counts + UNIT_ROWS * 4;
  const terms = job.additive ? list + listBytes : 0;
  const heads = list + 2 * listBytes;
  const scores = heads + headBytes;
  const k = job.k + kvHead * job.headStep;
  const v = job.v + kvHead * job.headStep;

  // Later queries see no fewer keys, so the last row's list starts with every other's.
  const most = listVisible(job, (first + rows - 1) / job.group, list, terms);
  for (let row: u32 = 0; row < rows; row++) {
    store<u32>(counts + row * 4, job.mask || job.window ? most : job.reachOf((first + row) / job.group));
    const q = job.q + job.offsetOf(kvHead, first + row);
    for (let i: u32 = 0; i < headDim; i += 4)
      v128.store(heads + row * rowStep + i * 4, loadOrZero(q + i * 4, headDim - i));
  }

  for (let begin: u32 = 0; begin < most; begin += KEY_RUN) {
    for (let row: u32 = 0; row < rows; row += 2) {
      let at = row * rowStep;
      let done = begin;
      if (row + 1 < rows) {
        done = max(begin, min(begin + KEY_RUN, ceilDiv(load<u32>(counts + row * 4), 4) * 4));
        scoreKeys<TwoRows>(heads + at, scores + at, rowStep, k, list, begin, done, headDim, job.scale);
        at += rowStep;
      }
      const end = min(begin + KEY_RUN, load<u32>(counts + min(row + 1, rows - 1) * 4));
      if (done < end) scoreKeys<OneRow>(heads + at, scores + at, 0, k, list, done, end, headDim, job.scale);
    }
  }

  for (let row: u32 = 0, at: usize = 0; row < rows; row++, at += rowStep) {
    const count = load<u32>(counts + row * 4);
    if (!settleScores(scores + at, terms, count)) rescore(job, heads + at, k, list, terms, count, scores + at);
    if (count) softmaxRow(count, scores + at, scores + at);
    clear(heads + at, headBytes);
  }

  for (let begin: u32 = 0; begin < most; begin += KEY_RUN) {
    for (let row: u32 = 0; row < rows; row += 2) {
      let at = row * rowStep;
      let done = begin;
      if (row + 1 < rows) {
        done = max(begin, min(begin + KEY_RUN, load<u32>(counts + row * 4)));
        mixValues<TwoRows>(heads + at, scores + at, rowStep, v, list, begin, done, headDim);
        at += rowStep;
      }
      const end = min(begin + KEY_RUN, load<u32>(counts + min(row + 1, rows - 1) * 4));
      if (done < end) mixValues<OneRow>(heads + at, scores + at, 0, v, list, done, end, headDim);
    }
  }

  for (let row: u32 = 0; row < rows; row++) {
    const out = job.out + job.offsetOf(kvHead, first + row);
    for (let i: u32 = 0; i < headDim; i += 4)
      storeUpTo(out + i * 4, v128.load(heads + row * rowStep + i * 4), headDim - i);
  }
}

export function attention(begin: u32, end: u32, scratch: usize, job: Attention): void {
  const rows = job.queries * job.group;
  const rowsPerList = job.mask || job.window ? job.group : rows;
  const unitsPerList = ceilDiv(rowsPerList, UNIT_ROWS);
  const unitsPerHead = (rows / rowsPerList) * unitsPerList;
  for (let unit = begin; unit < end; unit++) {
    const inHead = unit % unitsPerHead;
    const inList = (inHead % unitsPerList) * UNIT_ROWS;
    const first = (inHead / unitsPerList) * rowsPerList + inList;
    attendUnit(job, unit / unitsPerHead, first, min(UNIT_ROWS, rowsPerList - inList), scratch);
  }
}
