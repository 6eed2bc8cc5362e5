/** A seeded generator that gives the same numbers on every engine. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = seed >>> 0;
  }

  /** In [0, 1). A Weyl sequence through MurmurHash3's finalizer. */
  next(): number {
    let bits = (this.state = (this.state + 0x9e3779b9) >>> 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** Both ends included. */
  integer(min: number, max: number): number {
    return min + Math.floor(this.next() * (max - min + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.integer(0, choices.length - 1)];
  }

  /** Uniform in [-size, size). */
  floats(length: number, size = 1): Float32Array<ArrayBuffer> {
    const values = new Float32Array(length);
    for (let i = 0; i < length; i++) values[i] = (2 * this.next() - 1) * size;
    return values;
  }

  bytes(length: number): Uint8Array<ArrayBuffer> {
    const values = new Uint8Array(length);
    for (let i = 0; i < length; i++) values[i] = 256 * this.next();
    return values;
  }
}
