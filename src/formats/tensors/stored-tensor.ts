import {
  type BlockQuantized,
  type DenseWeights,
  type GgmlBlock,
  ggmlBlock,
  type GgmlWeights,
  type HalfWeights,
  type Kernels,
  type PackableGgmlType,
  type WeightShape,
} from '../../core/index.js';
import { type ByteSource, readBytes } from '../../sources/byte-source.js';
import type { Layer, Part } from '../checkpoints/format.js';
import { bitsOf } from '../safetensors.js';

/** A tensor in a weight file, seen as a matrix whose rows run along its last dimension. */
export interface StoredTensor {
  name: string;
  /** F32, F16, BF16, a GGUF block type such as Q4_0, a checkpoint's such as "AWQ int4", or one that cannot be read. */
  type: string;
  /** The outermost dimension first, also for GGUF. */
  shape: number[];
  rows: number;
  cols: number;
  /** Undefined where the type cannot be read. */
  rowBytes: number | undefined;
  source: ByteSource;
  offset: number;
  /** For a matrix that a quantized checkpoint stores in several tensors. `rowBytes` is then a row's share of them all. */
  joined?: {
    parts: StoredTensor[];
    /** Absent where the headers do not tell the matrix's shape. */
    layer?: Layer;
    /** Of the layer's rows, the first that is this tensor's. */
    firstRow: number;
    /** The same matrix, described with the shape that its model gives it. */
    withShape(shape: readonly number[]): StoredTensor;
  };
  /** A bias that the checkpoint's writer may have added, as zeros, to a layer that has none. */
  mayBePadding?: boolean;
}

const FLOAT_TYPES = new Map<string, 'f32' | 'f16' | 'bf16'>([
  ['F32', 'f32'],
  ['F16', 'f16'],
  ['BF16', 'bf16'],
]);

export const isFloat = ({ type }: Pick<StoredTensor, 'type'>): boolean => FLOAT_TYPES.has(type);

/** Safetensors' integer and 8-bit float types, in a matrix. */
export const holdsCodes = ({ type, shape }: StoredTensor): boolean =>
  /^([UI]\d+$|F[48])/.test(type) && shape.length >= 2 && shape[0] > 1;

/** Whether `RowReader` gives its rows as floats. */
export const readsAsFloats = (tensor: StoredTensor): boolean =>
  isFloat(tensor) || (tensor.joined?.layer !== undefined && !tensor.joined.layer.blocks);

/** Of a whole tensor of a safetensors file, or one of any type that can be read. */
export function storedBytesOf({ type, rows, cols, rowBytes, joined }: StoredTensor): number {
  if (joined) return joined.parts.reduce((sum, part) => sum + storedBytesOf(part), 0);
  return rows * (rowBytes ?? (cols * bitsOf(type)) / 8);
}

/** The sizes of a type's blocks, which for floats are single values. Undefined for a type that cannot be read. */
export function blockOf(type: string): Pick<GgmlBlock, 'values' | 'bytes' | 'bits'> | undefined {
  const bytes = type === 'F32' ? 4 : 2;
  return isFloat({ type }) ? { values: 1, bytes, bits: 8 * bytes } : ggmlBlock(type);
}

/** How `estimate` and `packedByteLength` name the format of a readable tensor that is packed as the file has it. */
export function storedShapeOf({ type, rows, cols, joined }: StoredTensor): WeightShape {
  if (joined) return { rows, cols, ...(joined.layer!.blocks ?? { type: 'f32' }) };
  return isFloat({ type })
    ? { rows, cols, type: FLOAT_TYPES.get(type) }
    : { rows, cols, ggmlType: type as PackableGgmlType };
}

/** Rows of a tensor as `pack` takes them. */
export type StoredRows = GgmlWeights | BlockQuantized | HalfWeights | (DenseWeights & { data: Float32Array });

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
  if (whole.joined)
    return { ...whole, shape: [count, ...inner], rows: count, joined: { ...whole.joined, firstRow: first } };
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
  private lastLayer: { layer: Layer; read: ReturnType<Layer['open']> } | undefined;

  constructor(private readonly kernels: Kernels) {}

  /** The rows as the file has them. */
  async read(tensor: StoredTensor, firstRow = 0, rows = tensor.rows - firstRow): Promise<StoredRows> {
    const { name, type, cols, rowBytes, source, offset } = tensor;
    if (rowBytes === undefined) throw new Error(`tensor ${name} has the unsupported type ${type}`);
    if (tensor.joined) return (await this.openLayer(tensor.joined))(tensor.joined.firstRow + firstRow, rows);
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
    if (!('ggmlType' in stored || 'scales' in stored || 'type' in stored)) return stored.data;
    if (this.floats.length < count) this.floats = new Float32Array(count);
    const out = this.floats.subarray(0, count);
    if (!('type' in stored)) return this.kernels.dequantizeBlocks(stored, { out });
    return this.kernels.convert(stored.data, { from: stored.type, to: 'f32', out });
  }

  /** Any row of a checkpoint's matrix may need any of its bytes, so the last such matrix is held whole. */
  private async openLayer({ layer, parts }: NonNullable<StoredTensor['joined']>) {
    if (this.lastLayer?.layer !== layer) {
      const held = new Map<Part, Uint8Array>();
      for (const part of parts.toSorted((a, b) => a.offset - b.offset)) {
        held.set(part, await readBytes(part.source, part.offset, storedBytesOf(part)));
        if (held.get(part)!.length < storedBytesOf(part)) throw cutOff(part);
      }
      this.lastLayer = { layer: layer!, read: layer!.open((part) => held.get(part)!) };
    }
    return this.lastLayer!.read;
  }
}
