// What describes a format of quantized checkpoints. Such a checkpoint stores a matrix as several tensors, its parts, whose
// names begin with the matrix's stem, such as "model.layers.0.mlp.down_proj.". N is its rows, K its columns and G its groups.
import { describe } from '../../common/arguments.js';
import type { Bits, BlockQuantized } from '../../encodings/block-quantized.js';
import { UnsupportedError } from '../unsupported.js';

/** A checkpoint's `quantization_config`. */
export type Settings = Record<string, unknown>;

/** A tensor's header. */
export interface Part {
  name: string;
  /** As safetensors spells it. */
  type: string;
  shape: number[];
}

/** A part's bytes, aligned for its type. They may move between calls. */
export type BytesOf = (part: Part) => Uint8Array;

export type LayerRows = BlockQuantized | { rows: number; cols: number; data: Float32Array };

/** One matrix, as far as headers tell. */
export interface Layer {
  /** Such as "GPTQ int4". */
  type: string;
  rows: number;
  cols: number;
  /** What `pack` will be given. Undefined for floats. */
  blocks?: {
    bits: Bits;
    blockSize: number;
    halfScales: boolean;
    zeroPoints: 'packed' | undefined;
    offsets: boolean;
    groupIndex: boolean;
  };
  /** Looks at the whole matrix once, and returns what reads `count` of its rows from `first` on. */
  open(bytesOf: BytesOf): (first: number, count: number) => LayerRows;
}

export interface CheckpointFormat {
  /** Its `quant_method`. */
  method: string;
  /** Throws UnsupportedError for a variant that is not read. */
  check(settings: Settings): void;
  /** If this tensor holds a matrix's codes: the end of its name, after the stem. */
  codesEnding(part: Part): string | undefined;
  /** Takes the matrix's parts. Returns nothing if it cannot be described without `parts.shape`. */
  layerOf(parts: Parts, settings: Settings): Layer | undefined;
  /** For such a matrix: its shape, from the parts that hold it. */
  shapeOf?(parts: Parts, bytesOf: BytesOf): number[];
  /** Its writer gives a layer that has no bias one of zeros. */
  padsBiases?: boolean;
}

export const FLOAT_TYPES = ['F32', 'F16', 'BF16'];

/** The tensors under one stem. It notes which of them are taken. */
export class Parts {
  readonly taken = new Set<Part>();

  constructor(
    readonly stem: string,
    private readonly tensors: ReadonlyMap<string, Part>,
    /** The file's `__metadata__`. */
    readonly metadata: Record<string, string>,
    /** [N, K], where the model tells it. */
    readonly shape?: readonly number[],
  ) {}

  /** A size of undefined in `shape` may be any. */
  optional(ending: string, types: readonly string[], shape?: readonly (number | undefined)[]): Part | undefined {
    const part = this.tensors.get(this.stem + ending);
    if (!part) return undefined;
    if (!types.includes(part.type)) {
      throw new UnsupportedError(`tensor ${part.name} has the type ${part.type}, not ${types.join(' or ')}`);
    }
    if (shape) checkShape(part, shape);
    this.taken.add(part);
    return part;
  }

  take(ending: string, types: readonly string[], shape?: readonly (number | undefined)[]): Part {
    const part = this.optional(ending, types, shape);
    if (!part) throw new UnsupportedError(`tensor ${this.stem}${ending} is missing`);
    return part;
  }
}

export const ANY_MATRIX = [undefined, undefined];

export function checkShape({ name, shape }: Part, wanted: readonly (number | undefined)[]): void {
  if (shape.length === wanted.length && wanted.every((size, i) => (size ?? shape[i]) === shape[i])) return;
  const sizes = wanted.map((size) => size ?? 'any').join(', ');
  throw new UnsupportedError(`tensor ${name} has the shape [${shape.join(', ')}], where its format has [${sizes}]`);
}

export const endingIn =
  (ending: string, ...types: string[]) =>
  ({ name, type }: Part): string | undefined =>
    (name === ending || name.endsWith(`.${ending}`)) && (types.length === 0 || types.includes(type))
      ? ending
      : undefined;

export const objectOf = (value: unknown): Settings => (typeof value === 'object' && value ? (value as Settings) : {});

/** A setting that is absent or null passes. Names are compared in lower case. */
export function allow(format: string, settings: Settings, key: string, ...choices: unknown[]): void {
  const value = settings[key] ?? undefined;
  if (value === undefined || choices.includes(typeof value === 'string' ? value.toLowerCase() : value)) return;
  if (typeof value === 'object' && Object.keys(value).length === 0) return;
  const given = typeof value === 'object' ? key : `${key} ${describe(value)}`;
  const only = choices.length > 0 ? `, only ${choices.map(describe).join(' or ')}` : '';
  throw new UnsupportedError(`${format} with ${given} is not supported${only}`);
}
