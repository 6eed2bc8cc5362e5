// Argument checks. Each message names the argument, what was expected and what came, and is built only on failure.

export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  const tag = tagOf(value) ?? (Array.isArray(value) ? 'Array' : 'object');
  return `${/^[AEIO]/i.test(tag) ? 'an' : 'a'} ${tag}`;
}

/** The class of a typed array, also of one from another realm, where `instanceof` fails. */
export function tagOf(value: unknown): string | undefined {
  return (value as { [Symbol.toStringTag]?: string } | null | undefined)?.[Symbol.toStringTag];
}

export const wrongType = (name: string, expected: string, got: unknown): TypeError =>
  new TypeError(`${name} must be ${expected}, got ${describe(got)}`);

export const outOfRange = (name: string, expected: string, got: unknown): RangeError =>
  new RangeError(`${name} must be ${expected}, got ${describe(got)}`);

export function checkObject(name: string, value: unknown): void {
  if (typeof value !== 'object' || value === null || Array.isArray(value) || ArrayBuffer.isView(value)) {
    throw wrongType(name, 'an object', value);
  }
}

const unknownKey = (name: string, key: string, known: readonly string[]): TypeError =>
  new TypeError(`${name} has an unknown key ${key}; expected ${known.join(', ')}`);

/** Refuses unknown keys, so that a misspelt option is never silently ignored. */
export function checkOptions<T extends object>(options: T, known: readonly (keyof T & string)[], name = 'options'): T {
  checkObject(name, options);
  for (const key in options) {
    if (!known.includes(key)) throw unknownKey(name, key, known);
  }
  return options;
}

/** For a function with no options. An argument that is no object passes, as does the index that `map` adds. */
export function checkNoOptions(name: string, extra: unknown): void {
  const keys = typeof extra === 'object' && extra !== null ? Object.keys(extra) : [];
  if (keys.length > 0) throw new TypeError(`${name} takes no options, got ${keys.join(', ')}`);
}

export function checkInteger(name: string, value: unknown, min: number, max = 2 ** 31 - 1): number {
  if (typeof value !== 'number') throw wrongType(name, 'an integer', value);
  if (!Number.isInteger(value) || value < min || value > max) {
    throw outOfRange(name, `an integer from ${min} to ${max}`, value);
  }
  return value;
}

export function checkFinite(name: string, value: unknown, min = -Infinity, max = Infinity): number {
  if (typeof value !== 'number') throw wrongType(name, 'a number', value);
  if (!Number.isFinite(value) || value < min || value > max) {
    const limits = [min > -Infinity && `at least ${min}`, max < Infinity && `at most ${max}`].filter(Boolean);
    throw outOfRange(name, ['a finite number', ...limits].join(', '), value);
  }
  return value;
}

export function checkPositive(name: string, value: unknown): number {
  if (checkFinite(name, value) <= 0) throw outOfRange(name, 'above 0', value);
  return value as number;
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value !== 'boolean') throw wrongType(name, 'true or false', value);
  return value;
}

export function checkChoice<T extends string | number>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  const refuse = typeof value === typeof choices[0] ? outOfRange : wrongType;
  throw refuse(name, `one of ${choices.map(describe).join(', ')}`, value);
}

/** `formula` says where the expected length comes from, as in "rows × cols". */
export function checkLength(name: string, length: number, expected: number, formula: string): void {
  if (length !== expected) throw new RangeError(`${name} must have length ${expected} (${formula}), got ${length}`);
}

/** The number of rows of `width` elements in an array of `length`. */
export function countRows(name: string, length: number, width: number, formula: string): number {
  if (length % width !== 0) {
    throw new RangeError(`${name} must have a length that is a multiple of ${width} (${formula}), got ${length}`);
  }
  return length / width;
}
