// What attention in both directions needs beside its queries and keys, as a table for each text: the keys within a
// sliding window on either side, and MPNet's learnt bias for each distance.
import type { AttentionOptions, Tensor } from '../../core/index.js';
import type { Resources } from '../resources.js';
import type { Network } from '../run/network.js';

/** The distances at which each of MPNet's buckets begins, for one direction: the first eight, then by steps of √2. */
const BUCKET_STARTS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91];

const bucketOf = (keyMinusQuery: number): number =>
  BUCKET_STARTS.findLastIndex((start) => start <= Math.abs(keyMinusQuery)) +
  (keyMinusQuery > 0 ? BUCKET_STARTS.length : 0);

/** Fills [length, length] from `line`, which has the value for each distance, with 0 in its middle. */
function fillByDistance(table: Uint8Array | Float32Array, line: Uint8Array | Float32Array, length: number): void {
  const middle = (line.length - 1) / 2;
  for (let query = 0; query < length; query++) {
    table.set(line.subarray(middle - query, middle - query + length), query * length);
  }
}

/** For passes of up to `capacity` tokens. */
export class ScoreTerms {
  private readonly window?: { line: Uint8Array; tables: Tensor<'u8'> };
  private readonly bias?: { lines: Float32Array[]; tables: Tensor };
  private readonly isEncoder: boolean;

  constructor({ nk, config, outer }: Network, capacity: number, resources: Resources) {
    const { isEncoder = false, slidingWindow = Infinity, heads } = config;
    const distances = Array.from({ length: 2 * capacity - 1 }, (_, i) => i - (capacity - 1));
    this.isEncoder = isEncoder;
    if (isEncoder && slidingWindow < capacity) {
      const line = Uint8Array.from(distances, (distance) => Number(Math.abs(distance) < slidingWindow));
      this.window = { line, tables: resources.add(nk.tensor(capacity ** 2, { type: 'u8' })) };
    }
    if (outer.distance_embedding) {
      const rows = nk.gather(outer.distance_embedding.matrix, Int32Array.from(distances, bucketOf));
      const lines = Array.from({ length: heads }, (_, head) =>
        Float32Array.from(distances, (_, i) => rows[i * heads + head]),
      );
      this.bias = { lines, tables: resources.add(nk.tensor(heads * capacity ** 2)) };
    }
  }

  /** Writes the tables for texts of these lengths, and gives for each the means to put them in a layer's options. */
  fill(lengths: readonly number[]): ((options: AttentionOptions) => AttentionOptions)[] {
    const { window, bias: biases, isEncoder } = this;
    let end = 0;
    return lengths.map((length) => {
      if (!isEncoder) return (options) => options;
      const [size, start] = [length ** 2, end];
      end += size;
      const mask = window?.tables.subarray(start, end);
      if (mask) fillByDistance(mask.data, window!.line, length);
      const bias = biases?.tables.subarray(start * biases.lines.length, end * biases.lines.length);
      biases?.lines.forEach((line, head) => fillByDistance(bias!.data.subarray(head * size), line, length));
      // The kernel's own window looks only back.
      return ({ window: slides, ...options }) => ({ ...options, bias, mask: slides ? mask : undefined });
    });
  }
}
