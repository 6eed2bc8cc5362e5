import type { Kernels, Tensor } from '../../core/index.js';
import type { BytesOf, Part } from '../../formats/checkpoints/format.js';
import { cutOff, storedBytesOf, type StoredTensor } from '../../formats/tensors/stored-tensor.js';

const PIECE_BYTES = 2 ** 18;

/**
 * A checkpoint's scales lie far from their codes. To read the file just once, a matrix's parts wait until the last has come.
 * They wait in wasm memory, where the packed matrices then take their place.
 */
export class HeldParts {
  private readonly held = new Map<Part, Tensor<'u8'>>();
  private piece: Uint8Array | undefined;

  constructor(private readonly nk: Kernels) {}

  readonly bytesOf: BytesOf = (part) => this.held.get(part)!.data;

  /** `onPiece` hears how many bytes came. */
  async read(part: StoredTensor, onPiece: (bytes: number) => Promise<void>): Promise<void> {
    const bytes = this.nk.tensor(storedBytesOf(part), { type: 'u8' });
    this.held.set(part, bytes);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      // Not straight into wasm memory, which another user of the kernels may grow meanwhile.
      const piece = (this.piece ??= new Uint8Array(PIECE_BYTES)).subarray(0, bytes.length - at);
      if ((await part.source.readInto(piece, part.offset + at)) < piece.length) throw cutOff(part);
      bytes.set(piece, at);
      await onPiece(piece.length);
    }
  }

  has(part: Part): boolean {
    return this.held.has(part);
  }

  free(parts: Iterable<Part> = this.held.keys()): void {
    for (const part of parts) {
      this.held.get(part)!.dispose();
      this.held.delete(part);
    }
  }
}
