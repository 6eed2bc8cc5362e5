// Sees the result of every operation, rounds it where halves are emulated, and keeps the first of each kind of fault.
import { toHalf } from './half.js';

export interface Place {
  /** Absent before the first layer and after the last. */
  layer?: number;
  operation: string;
}

export interface Faults {
  /** The first result that held a NaN or an infinity. */
  nonFinite?: Place;
  /** The first finite result that was too large for a half. */
  overflow?: Place;
  /** The first row that was not all zeros until it was rounded. */
  vanished?: Place;
}

export interface Peak extends Place {
  largest: number;
}

export class Watch {
  readonly faults: Faults = {};
  layer: number | undefined;
  private readonly peaksByPlace = new Map<string, Peak>();

  constructor(readonly inHalf: boolean) {}

  /** The largest magnitude of each operation's results, in the order that they first ran. */
  get peaks(): Peak[] {
    return [...this.peaksByPlace.values()];
  }

  /** Rounds `values` in place. They are rows of `width`. */
  see(operation: string, values: Float32Array | Float64Array, width = values.length): void {
    const place = { layer: this.layer, operation };
    let largest = 0;
    for (let start = 0; start < values.length; start += width) {
      let size = 0;
      for (let i = start; i < start + width; i++) size = Math.max(size, Math.abs(values[i]));
      largest = Math.max(largest, size);
      if (!this.inHalf) continue;
      for (let i = start; i < start + width; i++) values[i] = toHalf(values[i]);
      if (size > 0 && toHalf(size) === 0) this.faults.vanished ??= place;
      if (size < Infinity && toHalf(size) === Infinity) this.faults.overflow ??= place;
    }
    if (!Number.isFinite(this.inHalf ? toHalf(largest) : largest)) this.faults.nonFinite ??= place;
    const key = `${this.layer} ${operation}`;
    this.peaksByPlace.set(key, { ...place, largest: Math.max(largest, this.peaksByPlace.get(key)?.largest ?? 0) });
  }

  /** A sum that is kept in halves overflows on the way, from finite terms. */
  seeHalfSums(operation: string, sums: Float32Array | Float64Array, width = sums.length): void {
    if (!this.faults.nonFinite && !sums.every(Number.isFinite))
      this.faults.overflow ??= { layer: this.layer, operation };
    this.see(operation, sums, width);
  }

  seeOne(operation: string, value: number): number {
    const values = Float64Array.of(value);
    this.see(operation, values);
    return values[0];
  }
}
