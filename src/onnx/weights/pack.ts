// Packs a matrix a slab of rows at a time, so that a large one is never in memory twice.
import type { Bits, BlockQuantized, Kernels, PackedMatrix } from '../../core/index.js';
import { packZeroPoints } from '../../encodings/codes.js';
import type { TensorProto } from '../../formats/onnx/proto.js';
import { byteLengthOf, elementsOf } from '../graph/constants.js';
import { present } from '../graph/graph.js';
import { typeOfCode, TYPES } from '../types.js';
import type { ModelFiles } from './files.js';
import type { Encoding, Matrix } from './matrices.js';

type Weights = Parameters<Kernels['pack']>[0];
type Bytes = Uint8Array<ArrayBuffer>;
/** Gives the weights of `count` rows from `first` on. */
type Slabs = (first: number, count: number) => Promise<Weights>;

const SLAB_BYTES = 2 ** 19;
/** A slab starts at a multiple of this many rows. */
const PANEL = 16;

export const tensorsOf = ({ data, encoding }: Matrix): TensorProto[] =>
  encoding.kind === 'dense'
    ? [data]
    : present([data, encoding.scales, encoding.zeroPoints, 'groupIndex' in encoding ? encoding.groupIndex : undefined]);

/** Half floats stay as their bits. */
function storedIn(tensor: TensorProto, { buffer, byteOffset, length }: Bytes) {
  const Stored = TYPES[typeOfCode(tensor.type)].Stored as Float32ArrayConstructor;
  return new Stored(buffer, byteOffset, length / Stored.BYTES_PER_ELEMENT);
}

export class Packer {
  /** One for each of a matrix's tensors. New arrays would pile up until the garbage collector came. */
  private readonly stages: Bytes[] = [];

  constructor(
    private readonly nk: Kernels,
    private readonly files: ModelFiles,
  ) {}

  async pack(matrix: Matrix): Promise<void> {
    const { rows, data, encoding } = matrix;
    const slabs = await (encoding.kind === 'dense'
      ? this.dense(matrix)
      : encoding.kind === 'blocks'
        ? this.blocks(matrix, encoding)
        : this.linear(matrix, encoding));
    const most = PANEL * Math.ceil((SLAB_BYTES * rows) / byteLengthOf(data) / PANEL) || 1;
    let packed: PackedMatrix | undefined;
    for (let first = 0; first < rows || !packed; first += most) {
      const weights = await slabs(first, Math.min(most, rows - first));
      if (packed) packed.setRows(weights, first);
      else matrix.packed = packed = this.nk.pack(weights, { totalRows: rows });
    }
  }

  /** Reads `count` of a tensor's `rows`, or else all of it. The bytes last until `stage` is used again. */
  read(stage: number, tensor: TensorProto, rows = 1, first = 0, count = rows): Promise<Bytes> {
    const rowBytes = byteLengthOf(tensor) / rows || 0;
    const length = Math.ceil(count * rowBytes);
    if (!(this.stages[stage]?.length >= length)) this.stages[stage] = new Uint8Array(length);
    return this.files.readInto(this.stages[stage].subarray(0, length), tensor, first * rowBytes);
  }

  private async dense({ rows, cols, data, isTransposed }: Matrix): Promise<Slabs> {
    const type = typeOfCode(data.type) === 'float16' ? { type: 'f16' } : {};
    if (!isTransposed) {
      return async (first, count) => ({
        rows: count,
        cols,
        ...type,
        data: storedIn(data, await this.read(0, data, rows, first, count)),
      });
    }
    const whole = storedIn(data, await this.read(0, data));
    // Words, which a NaN passes through unchanged.
    const Words = (whole.BYTES_PER_ELEMENT === 4 ? Uint32Array : Uint16Array) as Uint32ArrayConstructor;
    const from = new Words(whole.buffer, 0, whole.length);
    let to: Uint32Array<ArrayBuffer> | undefined;
    return (first, count) => {
      to ??= new Words(count * cols);
      for (let panel = 0; panel < count; panel += PANEL) {
        for (let col = 0, end = Math.min(panel + PANEL, count); col < cols; col++) {
          for (let row = panel, at = col * rows + first + panel; row < end; row++) to[row * cols + col] = from[at++];
        }
      }
      return Promise.resolve({
        rows: count,
        cols,
        ...type,
        data: storedIn(data, new Uint8Array(to.buffer)).subarray(0, count * cols),
      });
    };
  }

  private async blocks({ rows, cols, data }: Matrix, encoding: Encoding & { kind: 'blocks' }): Promise<Slabs> {
    const { bits, blockSize, scales, zeroPoints } = encoding;
    const groupIndex = encoding.groupIndex && storedIn(encoding.groupIndex, await this.read(3, encoding.groupIndex));
    return async (first, count) => {
      const part = async (stage: number, tensor: TensorProto) =>
        storedIn(tensor, await this.read(stage, tensor, rows, first, count));
      const arrays = {
        data: await part(0, data),
        scales: await part(1, scales),
        zeroPoints: zeroPoints && (await part(2, zeroPoints)),
      };
      return { rows: count, cols, bits, blockSize, groupIndex, ...arrays } as unknown as BlockQuantized;
    };
  }

  /** Signed codes become unsigned, with a zero point that is as much higher. */
  private async linear(
    { rows, cols, data, isTransposed }: Matrix,
    encoding: Encoding & { kind: 'linear' },
  ): Promise<Slabs> {
    const { blockSize } = encoding;
    const type = typeOfCode(data.type);
    const bits = TYPES[type].bits as Bits;
    const [middle, blocks] = [2 ** (bits - 1), Math.ceil(cols / blockSize)];
    const sign = type.startsWith('u') ? 0 : middle;
    const scales = storedIn(encoding.scales, await this.read(1, encoding.scales));
    const zeros = encoding.zeroPoints
      ? elementsOf(encoding.zeroPoints, await this.read(2, encoding.zeroPoints))
      : Uint8Array.of(0);
    const isCentred = zeros.every((zero) => zero + sign === middle);
    const whole = isTransposed ? await this.read(0, data) : undefined;
    const placeIn = ({ length }: ArrayLike<number>, row: number, block: number) =>
      length === 1 ? 0 : isTransposed ? block * rows + row : row * blocks + block;
    const rowBytes = (blocks * blockSize * bits) / 8;
    let codes: Bytes | undefined;

    return async (first, count) => {
      const from = whole ?? (await this.read(0, data, rows, first, count));
      const to = (codes ??= new Uint8Array(count * rowBytes)).fill(0);
      for (let row = 0, step = whole ? rows : 1; row < count; row++) {
        for (
          let col = 0, at = whole ? first + row : row * cols, start = row * rowBytes;
          col < cols;
          col++, at += step
        ) {
          if (bits === 8) to[start + col] = from[at] ^ sign;
          else to[start + (col >> 1)] |= (((from[at >>> 1] >> (4 * (at & 1))) & 15) ^ sign) << (4 * (col & 1));
        }
      }
      const shape = { rows: count, cols, bits, blockSize };
      const picked = new (scales.constructor as Float32ArrayConstructor)(count * blocks);
      return {
        ...shape,
        data: to.subarray(0, count * rowBytes),
        scales: picked.map((_, i) => scales[placeIn(scales, first + Math.floor(i / blocks), i % blocks)]),
        zeroPoints: isCentred
          ? undefined
          : packZeroPoints(shape, (row, block) => zeros[placeIn(zeros, first + row, block)] + sign),
      };
    };
  }
}
