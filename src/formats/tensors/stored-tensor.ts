import {
  type DenseWeights,
  type GgmlBlock,
  ggmlBlock,
  type GgmlWeights,
  type HalfWeights,
  type Kernels,
  type PackableGgmlType,
  type WeightShape,
} from '../../core/index.js';
import type { ByteSource } from '../../sources/byte-source.js';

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

const FLOAT_TYPES = new Map<string, 'f32' | 'f16' | 'bf16'>([
  ['F32', 'f32'],
  ['F16', 'f16'],
  ['BF16', 'bf16'],
]);

export const isFloat = ({ type }: Pick<StoredTensor, 'type'>): boolean => FLOAT_TYPES.has(type);

/** The sizes of a type's blocks, which for floats are single values. Undefined for a type that cannot be read. */
export function blockOf(type: string): Pick<GgmlBlock, 'values' | 'bytes' | 'bits'> | undefined {
  const bytes = type === 'F32' ? 4 : 2;
  return isFloat({ type }) ? { values: 1, bytes, bits: 8 * bytes } : ggmlBlock(type);
}

/** How `estimate` and `packedByteLength` name the format of a readable tensor that is packed as the file has it. */
export function storedShapeOf({ type, rows, cols }: StoredTensor): WeightShape {
  return isFloat({ type })
    ? { rows, cols, type: FLOAT_TYPES.get(type) }
    : { rows, cols, ggmlType: type as PackableGgmlType };
}

/** Rows of a tensor as `pack` takes them. */
export type StoredRows = GgmlWeights | HalfWeights | (DenseWeights & { data: Float32Array });

export function storedTensor(place: Pick<StoredTensor, 'name' | 'type' | 'shape' | 'source' | 'offset'>): StoredTensor {
  const { name, type, shape, source } = place;
  const cols = shape.at(-1) ?? 1;
  const rows = shape.slice(0, -1).reduce((count, size) => count * size, 1);
  const block = blockOf(type);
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

  /** The rows as the file has them. */
  async read(tensor: StoredTensor, firstRow = 0, rows = tensor.rows - firstRow): Promise<StoredRows> {
    const { name, type, cols, rowBytes, source, offset } = tensor;
    if (rowBytes === undefined) throw new Error(`tensor ${name} has the unsupported type ${type}`);
    if (this.bytes.byteLength < rows * rowBytes) this.bytes = new ArrayBuffer(rows * rowBytes);
    const data = new Uint8Array(this.bytes, 0, rows * rowBytes);
    if ((await source.readInto(data, offset + firstRow * rowBytes)) < data.length) throw cutOff(tensor);

    const floatType = FLOAT_TYPES.get(type);
    if (floatType === undefined) return { rows, cols, ggmlType: type as PackableGgmlType, data };
    if (floatType === 'f32') return { rows, cols, data: new Float32Array(this.bytes, 0, rows * cols) };
    return { rows, cols, type: floatType, data: new Uint16Array(this.bytes, 0, rows * cols) };
  }

  /** What `read` gave, as floats. */
  widen(stored: StoredRows): Float32Array {
    const count = stored.rows * stored.cols;
    if (!('ggmlType' in stored || 'type' in stored)) return stored.data;
    if (this.floats.length < count) this.floats = new Float32Array(count);
    const out = this.floats.subarray(0, count);
    if ('ggmlType' in stored) return this.kernels.dequantizeBlocks(stored, { out });
    return this.kernels.convert(stored.data, { from: stored.type, to: 'f32', out });
  }
}
