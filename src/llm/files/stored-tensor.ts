import { ggmlLayout, type BlockQuantized, type GgmlLayout, type GgmlType, type Kernels } from '../../index.js';
import type { ByteSource } from './byte-source.js';

/** A tensor in a weight file, seen as a matrix whose rows run along its last dimension. */
export interface StoredTensor {
  name: string;
  /** F32, F16, BF16, a GGUF block type such as Q4_0, or one that cannot be read. */
  type: string;
  /** The outermost dimension first, also for GGUF. */
  shape: number[];
  rows: number;
  cols: number;
  /** Undefined where the type cannot be read. */
  rowBytes: number | undefined;
  source: ByteSource;
  offset: number;
}

const FLOAT_BYTES = new Map([
  ['F32', 4],
  ['F16', 2],
  ['BF16', 2],
]);

const BLOCK_TYPES: readonly GgmlType[] = ['Q4_0', 'Q4_1', 'Q5_0', 'Q5_1', 'Q8_0', 'Q4_K', 'Q5_K', 'Q6_K'];

/** Undefined for a float type, and for one that cannot be read. */
export const blockLayoutOf = (type: string): GgmlLayout | undefined =>
  BLOCK_TYPES.includes(type as GgmlType) ? ggmlLayout(type as GgmlType) : undefined;

export const isFloat = ({ type }: StoredTensor): boolean => FLOAT_BYTES.has(type);

export function storedTensor(place: Pick<StoredTensor, 'name' | 'type' | 'shape' | 'source' | 'offset'>): StoredTensor {
  const { name, type, shape, source } = place;
  const cols = shape.at(-1) ?? 1;
  const rows = shape.slice(0, -1).reduce((count, size) => count * size, 1);
  const block = FLOAT_BYTES.has(type) ? { values: 1, bytes: FLOAT_BYTES.get(type)! } : blockLayoutOf(type);
  if (block && cols % block.values !== 0) {
    throw new Error(`${source.label} has a damaged header: ${name} has ${cols} columns, which ${type} cannot hold`);
  }
  return { ...place, rows, cols, rowBytes: block && (cols / block.values) * block.bytes };
}

/** `count` rows of a matrix from `first` on, or that many values of a vector. */
export function partOf(whole: StoredTensor, first: number, count: number): StoredTensor {
  const [length, ...inner] = whole.shape;
  const offset = whole.offset + first * ((whole.rows * whole.rowBytes!) / length);
  return storedTensor({ ...whole, shape: [count, ...inner], offset });
}

export const extentOf = ({ name, offset, rows, rowBytes }: StoredTensor) => ({
  name,
  offset,
  byteLength: rowBytes && rows * rowBytes,
});

export const cutOff = ({ name, source }: StoredTensor): Error =>
  new Error(`${source.label} is cut off: it ends before tensor ${name} does`);

/** Reads rows of tensors through buffers that it reuses, so a result is valid until the next read. */
export class RowReader {
  private bytes = new ArrayBuffer(0);
  private floats = new Float32Array(0);

  constructor(private readonly kernels: Kernels) {}

  /** Float types are widened to f32; block types keep their codes. */
  async read(
    tensor: StoredTensor,
    firstRow = 0,
    rows = tensor.rows - firstRow,
  ): Promise<Float32Array | BlockQuantized> {
    const { name, type, cols, rowBytes, source, offset } = tensor;
    if (rowBytes === undefined) throw new Error(`tensor ${name} has the unsupported type ${type}`);
    if (this.bytes.byteLength < rows * rowBytes) this.bytes = new ArrayBuffer(rows * rowBytes);
    const bytes = new Uint8Array(this.bytes, 0, rows * rowBytes);
    if ((await source.readInto(bytes, offset + firstRow * rowBytes)) < bytes.length) throw cutOff(tensor);

    const count = rows * cols;
    if (!isFloat(tensor)) return this.kernels.importGgml(type as GgmlType, bytes, { rows, cols });
    if (type === 'F32') return new Float32Array(this.bytes, 0, count);
    if (this.floats.length < count) this.floats = new Float32Array(count);
    const out = this.floats.subarray(0, count);
    this.kernels.convert(new Uint16Array(this.bytes, 0, count), {
      from: type === 'F16' ? 'f16' : 'bf16',
      to: 'f32',
      out,
    });
    return out;
  }
}
