// The wasm memory of a session's activations.
import type { Kernels, Tensor } from '../../core/index.js';

export interface Buffer {
  kind: 'wasm';
  tensor: Tensor;
  /** The edges and nodes that hold it now. At 0 it is free, and a disposed or constant one never is. */
  users: number;
  isConstant: boolean;
  /** Whether this run has used it. */
  isFresh: boolean;
}

/** A buffer serves a tensor down to this fraction of its size, so that decoding lets go of a prompt's buffers. */
const LEAST_FILL = 1 / 4;
const LEAST_LENGTH = 64;

/** Up to a sixteenth more, so that a tensor which grows with each token keeps its buffer for a while. */
function capacityFor(length: number): number {
  const step = 2 ** Math.floor(Math.log2(Math.max(length, LEAST_LENGTH)) - 4);
  return Math.max(LEAST_LENGTH, Math.ceil(length / step) * step);
}

/** Buffers go from tensor to tensor within a run, and are kept from one run to the next. */
export class Buffers {
  private all: Buffer[] = [];

  constructor(private readonly nk: Kernels) {}

  startRun(): void {
    for (const buffer of this.all) [buffer.users, buffer.isFresh] = [0, false];
  }

  /** A node gets the buffer that it had `before` if it can, since the nodes after it then need not be looked at again. */
  take(length: number, before: Buffer | undefined): Buffer {
    const most = Math.max(length / LEAST_FILL, LEAST_LENGTH);
    const fits = ({ users, tensor }: Buffer) => users === 0 && tensor.length >= length && tensor.length <= most;
    const buffer = before && fits(before) ? before : (this.all.find(fits) ?? this.allocate(length));
    this.hold(buffer);
    return buffer;
  }

  hold(buffer: Buffer): void {
    buffer.users++;
    buffer.isFresh = true;
  }

  /** Frees those that this run has not used. */
  dropStale(): void {
    for (const buffer of this.all) {
      if (buffer.isFresh) continue;
      buffer.tensor.dispose();
      buffer.users = Infinity;
    }
    this.all = this.all.filter(({ isFresh }) => isFresh);
  }

  dispose(): void {
    this.startRun();
    this.dropStale();
  }

  private allocate(length: number): Buffer {
    this.dropStale();
    const tensor = this.nk.tensor(capacityFor(length));
    const buffer: Buffer = { kind: 'wasm', tensor, users: 0, isConstant: false, isFresh: true };
    this.all.push(buffer);
    this.all.sort((a, b) => a.tensor.length - b.tensor.length);
    return buffer;
  }
}

export type Uploadable = Float32Array | Int32Array | Uint8Array;
export type Upload = Tensor<'f32' | 'i32' | 'u8'>;

/** Copies in wasm memory of arrays that never change, such as a mask. All nodes that read an array share its copy. */
export class Uploads {
  private readonly copies = new Map<Uploadable, { tensor: Upload; users: number }>();

  constructor(private readonly nk: Kernels) {}

  take(array: Uploadable): Upload {
    let copy = this.copies.get(array);
    if (!copy) this.copies.set(array, (copy = { tensor: this.nk.tensor(array as Float32Array), users: 0 }));
    copy.users++;
    return copy.tensor;
  }

  release(array: Uploadable): void {
    const copy = this.copies.get(array)!;
    if (--copy.users > 0) return;
    copy.tensor.dispose();
    this.copies.delete(array);
  }
}
