import { describe } from '../../common/arguments.js';
import { UnsupportedError } from '../../formats/unsupported.js';

export { UnsupportedError };

const MAX_SIZE = 2 ** 24;
export const MAX_LAYERS = 1024;
export const MAX_CONTEXT = 2 ** 31 - 1;

/** Checked reading of config.json or GGUF metadata. Null counts as absent. */
export class Fields {
  constructor(
    protected readonly values: Record<string, unknown>,
    protected readonly label: string,
    private readonly prefix = '',
  ) {}

  get(key: string): unknown {
    const value = this.values[this.prefix + key] ?? undefined;
    return typeof value === 'bigint' ? Number(value) : value;
  }

  /** Also true for null. */
  has(key: string): boolean {
    return this.values[this.prefix + key] !== undefined;
  }

  size(key: string, fallback?: number, max = MAX_SIZE): number {
    const value = this.get(key) ?? fallback;
    if (Number.isInteger(value) && (value as number) >= 1 && (value as number) <= max) return value as number;
    throw this.wrong(key, `an integer from 1 to ${max}`, value);
  }

  positive(key: string, fallback?: number): number {
    const value = this.get(key) ?? fallback;
    if (Number.isFinite(value) && (value as number) > 0) return value as number;
    throw this.wrong(key, 'a positive number', value);
  }

  nonNegative(key: string, fallback?: number): number {
    return this.get(key) === 0 ? 0 : this.positive(key, fallback);
  }

  optionalPositive(key: string): number | undefined {
    return this.get(key) === undefined ? undefined : this.positive(key);
  }

  /** Undefined where it is absent. `items` says in words what `isItem` accepts. */
  list(key: string, length: number | { atLeast: number }, items: string, isItem: (item: unknown) => boolean) {
    const value = this.get(key);
    if (value === undefined) return undefined;
    const [least, most] = typeof length === 'number' ? [length, length] : [length.atLeast, Infinity];
    if (!Array.isArray(value) || !value.every(isItem)) throw this.wrong(key, `a list of ${items}`, value);
    if (value.length < least || value.length > most) throw this.wrong(key, `a list of length ${least}`, value.length);
    return value as unknown[];
  }

  /** Refuses each key that is set to anything but 0 or false. */
  refuse(...keys: string[]): void {
    const key = keys.find((candidate) => this.get(candidate));
    if (key) throw new UnsupportedError(`${this.prefix}${key} is not supported`);
  }

  /** One id or a list. Files spell "none" as null, -1 or an id past the vocabulary. */
  tokens(key: string, vocabSize: number): number[] {
    const isToken = (id: unknown): id is number => Number.isInteger(id) && Number(id) >= 0 && Number(id) < vocabSize;
    return [this.get(key)].flat().filter(isToken);
  }

  name(key: string): string {
    const value = this.get(key);
    if (typeof value === 'string') return value;
    throw this.wrong(key, 'a name', value);
  }

  wrong(key: string, expected: string, value: unknown): Error {
    const fault = value === undefined ? 'is missing' : `must be ${expected}, but is ${describe(value)}`;
    return new Error(`${this.prefix}${key} in ${this.label} ${fault}`);
  }
}

export const unsupportedScaling = (type: unknown): Error =>
  new UnsupportedError(
    `the RoPE scaling ${describe(type)} is not supported, only linear, dynamic, llama3, yarn and longrope`,
  );
