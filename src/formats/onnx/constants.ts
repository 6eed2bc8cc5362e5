// The values of a model's constant tensors, which lie in its file or in data files beside it.
import { decodeHalf } from '../../encodings/floats.js';
import { readBytes, type ByteSource, type Folder } from '../../sources/byte-source.js';
import { readStart } from '../../sources/sniff.js';
import { MissingFileError, SourceError } from '../../sources/source-error.js';
import type { TensorProto } from './proto.js';

/** By TensorProto.DataType. */
const TYPES = {
  1: { name: 'f32', Elements: Float32Array },
  2: { name: 'u8', Elements: Uint8Array },
  6: { name: 'i32', Elements: Int32Array },
  10: { name: 'f16', Elements: Uint16Array },
  16: { name: 'bf16', Elements: Uint16Array },
} as const;

type Type = (typeof TYPES)[keyof typeof TYPES];
export type TypeName = Type['name'];
export type Elements = InstanceType<Type['Elements']>;

const typeOf = ({ type }: TensorProto): Type | undefined => TYPES[type as keyof typeof TYPES];
export const typeNameOf = (tensor: TensorProto): TypeName | undefined => typeOf(tensor)?.name;
export const lengthOf = ({ dims }: TensorProto): number => dims.reduce((length, size) => length * size, 1);

/** The model names its data files, so a name must not lead out of its folder. */
export function dataFileOf({ name, external }: TensorProto): string {
  const location = external!.get('location') ?? '';
  const parts = location.split(/[/\\]/).filter((part) => part !== '.');
  if (parts.length === 0 || parts.some((part) => part === '' || part === '..' || part.includes(':'))) {
    throw new Error(`the data of ${name} is at "${location}", which is no file within the model's folder`);
  }
  return parts.join('/');
}

/** Where the `byteLength` bytes of a tensor start in its data file. */
export function externalOffsetOf({ name, external }: TensorProto, byteLength: number): number {
  const [offset, length] = [external!.get('offset') ?? 0, external!.get('length') ?? byteLength].map(Number);
  if (!Number.isSafeInteger(offset) || offset < 0 || length !== byteLength) {
    throw new Error(`${name} takes ${byteLength} bytes, but the model gives it ${length} at offset ${offset}`);
  }
  return offset;
}

export async function openDataFile(folder: Folder, name: string): Promise<ByteSource> {
  try {
    const source = await folder.open(name);
    await readStart(source).finally(() => source.close());
    return source;
  } catch (error) {
    if (!(error instanceof MissingFileError)) throw error;
    throw new SourceError(error.code, error.file, `the model's weights are in ${name}, but ${error.message}`);
  }
}

export class Constants {
  private readonly files = new Map<string, Promise<ByteSource>>();
  /** A file takes one read at a time. */
  private lastRead: Promise<unknown> = Promise.resolve();

  constructor(private readonly folder: Folder) {}

  /** A copy. The tensor's type must be one of `TypeName`. */
  async elements(tensor: TensorProto): Promise<Elements> {
    const { Elements } = typeOf(tensor)!;
    const [length, width] = [lengthOf(tensor), Elements.BYTES_PER_ELEMENT];
    const bytes = tensor.external
      ? await this.external(tensor, length * width)
      : tensor.raw && new Uint8Array(tensor.raw);
    const found = bytes ? bytes.length / width : tensor.values.length;
    if (found !== length)
      throw new Error(`${tensor.name} has ${found} of its ${length} values, so its file is cut off or damaged`);
    return bytes ? new Elements(bytes.buffer, 0, length) : new Elements(tensor.values);
  }

  /** Widens half floats, which is exact. */
  async floats(tensor: TensorProto): Promise<Float32Array> {
    const elements = await this.elements(tensor);
    if (elements instanceof Float32Array) return elements;
    if (typeNameOf(tensor) === 'f16') return Float32Array.from(elements, (bits) => decodeHalf(bits));
    return new Float32Array(Uint32Array.from(elements, (bits) => bits << 16).buffer);
  }

  /** The data file of a tensor that has one. */
  open(tensor: TensorProto): Promise<ByteSource> {
    const name = dataFileOf(tensor);
    if (!this.files.has(name)) {
      const opening = openDataFile(this.folder, name);
      this.files.set(name, opening);
      opening.catch(() => this.files.delete(name));
    }
    return this.files.get(name)!;
  }

  private external(tensor: TensorProto, byteLength: number): Promise<Uint8Array<ArrayBuffer>> {
    const offset = externalOffsetOf(tensor, byteLength);
    const read = async () => {
      const source = await this.open(tensor);
      return readBytes(source, offset, byteLength).finally(() => source.close());
    };
    return (this.lastRead = this.lastRead.then(read, read));
  }
}
