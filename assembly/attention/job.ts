// The records of one attention call. attention.ts explains rows, bands, runs and frames.
import { BLOCK_SLOTS, blockBytes, Cache, paddedDimensions } from './layout';
import { Product, TILE_ROWS } from './tiles';

// @shared
export const RUN_KEYS: u32 = 256;
// @shared
export const BAND_ROWS: u32 = 64;
/**
 * The first row's run starts in the first block of the frame. With a window, each later query's run starts one slot
 * later, so all the runs of a band end within 63 + 63 + 256 slots.
 */
const FRAME_BLOCKS: u32 = 6;
/** One float for each place of a frame, and room for whole vectors to go past its end. */
export const FRAME_BYTES: u32 = FRAME_BLOCKS * BLOCK_SLOTS * 4 + 64;

// @shared
@unmanaged
export class Attention {
  /** q and out are [queries][heads][headDim]. */
  q: usize;
  out: usize;
  /** The address of a Cache, or 0 where the keys and values are plain arrays. */
  cache: usize;
  /** The slot that holds key 0. */
  firstSlot: u32;
  /** The plain arrays, with the bytes from a key to the next and from a KV head to the next. */
  k: usize;
  v: usize;
  keyStep: u32;
  headStep: u32;
  /** [queries][keys], or 0. */
  mask: usize;
  /** If set, the mask holds floats to add, and -Infinity hides a key. Otherwise it holds bytes, and 0 hides a key. */
  additive: u32;
  /** [heads][queries][keys] floats to add, where -Infinity hides a key; or 0. */
  bias: usize;
  /** With a mask or a bias, where findSpans leaves two words for each query, and then whether all have a span. Otherwise 0. */
  spans: usize;
  causal: u32;
  /** The most keys that a query sees. */
  window: u32;
  queries: u32;
  keys: u32;
  heads: u32;
  /** Query heads for each KV head. */
  group: u32;
  headDim: u32;
  scale: f32;
  /** 0 for none. */
  softcap: f32;
  /** The most runs that a row has. */
  runs: u32;
  /** Where runs are units of work of their own: their results, as [kvHeads][runs][rows] of Partial. Otherwise 0. */
  partials: usize;
  /** Set for tiles of four rows by 16 outputs, which need more registers than x86 has at 128 bits. */
  roomy: u32;

  /** The size in bytes of an element of a key or value. */
  // @inline
  width(): u32 {
    return this.cache ? changetype<Cache>(this.cache).width : 4;
  }

  /** A query's row of the mask, or 0. */
  // @inline
  maskOf(query: u32): usize {
    return this.mask ? this.mask + query * this.keys * (this.additive ? 4 : 1) : 0;
  }

  // @inline
  biasOf(head: u32, query: u32): usize {
    return this.bias ? this.bias + (head * this.queries + query) * this.keys * 4 : 0;
  }

  // @inline
  spanOf(query: u32): usize {
    return this.spans + query * 8;
  }

  /** Where a row is in q and in out. The rows of a KV head count through its group, and then through the queries. */
  // @inline
  offsetOf(kvHead: u32, row: u32): usize {
    const query = row / this.group;
    return (query * this.heads + (kvHead - query) * this.group + row) * this.headDim * 4;
  }
}

/** The softmax of some of a row's keys, before it is divided by its sum. */
@unmanaged
export class Softmax {
  /** The largest score. */
  maximum: f64;
  /** The sum of the powers, which are exp(score - maximum) / RUN_KEYS. It is 0 if there are no keys. */
  sum: f32;
}

/** What one run gives one row. A sum for each dimension follows it: Σ power · value, in units of `step`. */
@unmanaged
export class Partial extends Softmax {
  step: f32;
}

// @shared
export const PARTIAL_HEADER: u32 = 16;

// @inline
export function partialBytes(headDim: u32): u32 {
  return PARTIAL_HEADER + paddedDimensions(headDim) * 4;
}

/** One row of a band. As a Softmax, it is that of the runs that have been merged so far. */
@unmanaged
export class Row extends Softmax {
  /** What a dot product is multiplied by to make a score: the job's scale, times the scale of the query's codes. */
  factor: f32;
  /** Its rows of the mask and of the bias, or 0. */
  mask: usize;
  bias: usize;
  /** Where the row is in q and in out. */
  offset: usize;
  /** Causality, the window and a span leave it the keys from `oldest` up to, and not including, `reach`. */
  oldest: u32;
  reach: u32;
  /** The places of the frame that its current run fills. */
  begin: u32;
  end: u32;
  /** The largest of that run's scores, as they are stored. */
  largestStored: f32;
}

const ROW_BYTES: u32 = (<u32>offsetof<Row>() + 7) & ~7;

// The parts of a thread's scratch, after the Band at its start.
const PRODUCT: u32 = 64;
const BLOCKS: u32 = PRODUCT + 64;
const ROWS: u32 = BLOCKS + 64;
const SLOTS: u32 = ROWS + BAND_ROWS * ROW_BYTES;
const TERMS: u32 = SLOTS + FRAME_BYTES;
const SCALES: u32 = TERMS + 2 * FRAME_BYTES;
const SCORES: u32 = SCALES + 2 * FRAME_BYTES;
const SHARES: u32 = SCORES + TILE_ROWS * FRAME_BYTES;
const QUERIES: u32 = SHARES + TILE_ROWS * FRAME_BYTES;

/** What a thread is working on. The methods give the addresses of the other parts of its scratch. */
@unmanaged
export class Band {
  job: Attention;
  kvHead: u32;
  rows: u32;
  width: u32;
  /** The places of the frame that any row's run fills. */
  begin: u32;
  end: u32;
  /** Unless keys are listed, the slot at place 0 of the frame. */
  base: u32;
  /** Set where findSpans found none. The rows of a band then share a list of their visible keys. */
  listsKeys: bool;

  /** For a single tile, copying plain arrays into blocks would cost more than it saves. */
  // @inline
  readsInPlace(): bool {
    return !this.job.cache && this.rows <= TILE_ROWS;
  }

  // @inline
  product(): Product {
    return changetype<Product>(changetype<usize>(this) + PRODUCT);
  }

  /** Holds the address of each of the frame's blocks of keys and of values, or 0 until that block has been fetched. */
  // @inline
  blockTable(): usize {
    return changetype<usize>(this) + BLOCKS;
  }

  // @inline
  row(index: u32): Row {
    return changetype<Row>(changetype<usize>(this) + ROWS + index * ROW_BYTES);
  }

  /** Where keys are listed, the slot at each place of the frame. */
  // @inline
  slots(): usize {
    return changetype<usize>(this) + SLOTS;
  }

  // @inline
  slotAt(place: u32): u32 {
    return this.listsKeys ? load<u32>(this.slots() + place * 4) : this.base + place;
  }

  /** Where keys are listed, the term of the bias or of an additive mask at each place. */
  // @inline
  terms(ofBias: bool): usize {
    return changetype<usize>(this) + TERMS + <u32>ofBias * FRAME_BYTES;
  }

  /** Where a row's term for place 0 would be. */
  // @inline
  termsOf(ofBias: bool, row: Row): usize {
    return this.listsKeys ? this.terms(ofBias) : (ofBias ? row.bias : row.mask) + (this.base - this.job.firstSlot) * 4;
  }

  /** With integers, the scale of the key or of the value at each place. */
  // @inline
  scales(ofValues: bool): usize {
    return changetype<usize>(this) + SCALES + <u32>ofValues * FRAME_BYTES;
  }

  /** For a row of the tile, its score at each place. The powers later take their place. */
  // @inline
  scores(inTile: u32): usize {
    return changetype<usize>(this) + SCORES + inTile * FRAME_BYTES;
  }

  /** With integers, a row's 16-bit share at each place. */
  // @inline
  shares(inTile: u32): usize {
    return changetype<usize>(this) + SHARES + inTile * FRAME_BYTES;
  }

  /** A row's query as floats or as 16-bit codes. Rows are partialBytes apart. */
  // @inline
  query(index: u32): usize {
    return changetype<usize>(this) + QUERIES + index * partialBytes(this.job.headDim);
  }

  /** The partials of one tile, where they are merged at once. */
  // @inline
  partials(): usize {
    return this.query(BAND_ROWS);
  }

  /** Room for a block that cannot be read where it is. */
  // @inline
  copy(index: u32): usize {
    return this.query(BAND_ROWS + TILE_ROWS) + index * blockBytes(this.width, this.job.headDim);
  }
}

/** `copies` is set for plain arrays and for a mask or a bias, where blocks may have to be copied. */
export function attentionScratchBytes(width: u32, headDim: u32, copies: bool): f64 {
  const rowBytes = <u64>(BAND_ROWS + TILE_ROWS) * partialBytes(headDim);
  return <f64>(QUERIES + rowBytes + (copies ? <u64>(2 * FRAME_BLOCKS) * blockBytes(width, headDim) : 0));
}
