// The values of @huggingface/jinja, with the meanings that Python gives them where the library gives JavaScript's.
import { Environment } from '@huggingface/jinja';
import { spend, spendOnList, spendOnText } from './budget.js';

export interface Value {
  type: string;
  value: unknown;
  /** A string that `safe` or `escape` has declared to be HTML. Adding another to it escapes that one. */
  isMarkup?: boolean;
  builtins: ReadonlyMap<string, Value>;
  __bool__(): { value: boolean };
  toString(): string;
}

/** The library's own declarations do not resolve under NodeNext. */
export interface Scope {
  tests: ReadonlyMap<string, (...values: Value[]) => boolean>;
  set(name: string, value: unknown): Value;
  setVariable(name: string, value: Value): Value;
}
export const Scope = Environment as new (parent?: Scope) => Scope;

/** The library exports no classes of values, but converts what it is given. */
export const wrap = (plain: unknown): Value => new Scope().set('value', plain);
export const list = (items: Value[]): Value => Object.assign(wrap([]), { value: items });
export const dict = (entries: Iterable<[string, Value]>): Value => Object.assign(wrap({}), { value: new Map(entries) });

export const isUndefined = ({ type }: Value): boolean => type === 'UndefinedValue';
export const isString = (value: Value): value is Value & { value: string } => value.type === 'StringValue';
export const isList = (value: Value): value is Value & { value: Value[] } => Array.isArray(value.value);
export const isDict = (value: Value): value is Value & { value: Map<string, Value> } => value.value instanceof Map;
export const isNumber = (value: Value): boolean => typeof value.value === 'number' || typeof value.value === 'boolean';
export const isTrue = (value: Value): boolean => value.__bool__().value;
export const isIterable = (value: Value): boolean => [isUndefined, isString, isList, isDict].some((is) => is(value));

/** What a loop over `value` meets. */
export function itemsOf(value: Value): Value[] {
  spendOnList(isDict(value) ? value.value.size : isList(value) || isString(value) ? value.value.length : 0);
  if (isList(value)) return value.value;
  if (isDict(value)) return [...value.value.keys()].map(wrap);
  if (isString(value)) return Array.from(value.value, wrap);
  if (isUndefined(value)) return [];
  throw new Error(`${repr(value)} is not iterable`);
}

/** The library compares loosely, so that '' equals 0, and lists by identity. */
export function equals(a: Value, b: Value): boolean {
  spend(1);
  if (isString(a) && isString(b) && a.value.length === b.value.length) spendOnText(a.value.length);
  if (isNumber(a) && isNumber(b)) return Number(a.value) === Number(b.value);
  if (a.type !== b.type) return false;
  if (isList(a) && isList(b))
    return a.value.length === b.value.length && a.value.every((x, i) => equals(x, b.value[i]));
  if (!isDict(a) || !isDict(b)) return a.value === b.value;
  return (
    a.value.size === b.value.size && [...a.value].every(([key, x]) => b.value.has(key) && equals(x, b.value.get(key)!))
  );
}

export function contains(container: Value, item: Value): boolean {
  if (!isString(container)) return itemsOf(container).some((candidate) => equals(candidate, item));
  if (!isString(item)) throw new Error(`cannot look for ${repr(item)} in a string`);
  spendOnText(container.value.length);
  return container.value.includes(item.value);
}

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\' };

function escaped(character: string): string {
  spend(1);
  const code = character.codePointAt(0)!;
  const [letter, digits] = code < 0x100 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
  return ESCAPES[character] ?? `\\${letter}${code.toString(16).padStart(digits, '0')}`;
}

function quoted(text: string): string {
  spendOnText(text.length);
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  return quote + text.replace(/(?! )[\\\p{Cc}\p{Cf}\p{Z}]/gu, escaped).replaceAll(quote, `\\${quote}`) + quote;
}

export function joined(texts: string[], separator: string): string {
  spendOnText(texts.reduce((sum, { length }) => sum + length, separator.length * Math.max(texts.length - 1, 0)));
  return texts.join(separator);
}

/** Python's repr. The library writes JSON. */
export function repr(value: Value): string {
  spend(2);
  if (isString(value)) return quoted(value.value);
  if (isDict(value)) {
    const entries = [...value.value].map(([key, item]) => `${quoted(key)}: ${repr(item)}`);
    return `{${joined(entries, ', ')}}`;
  }
  if (isList(value)) {
    const items = joined(value.value.map(repr), ', ');
    return value.type === 'TupleValue' ? `(${items}${value.value.length === 1 ? ',' : ''})` : `[${items}]`;
  }
  if (value.type === 'BooleanValue') return value.value ? 'True' : 'False';
  if (value.type === 'NullValue') return 'None';
  return isUndefined(value) ? 'Undefined' : value.toString();
}

/** How a template prints a value. */
export const str = (value: Value): string => (isString(value) ? value.value : isUndefined(value) ? '' : repr(value));

/** Python's white space has U+001C to U+001F and U+0085, and lacks U+FEFF. */
const isBlank = (character: string) =>
  /\p{White_Space}/u.test(character) || (character >= '\x1c' && character <= '\x1f');

/** The library ignores `characters`. */
export function strip(text: string, characters: Value | undefined, { left = true, right = true } = {}): string {
  const given = characters && isString(characters) && new Set(characters.value);
  const isStripped = (character: string) => (spend(1 / 2), given ? given.has(character) : isBlank(character));
  const sizeAt = (index: number) => (text.codePointAt(index)! > 0xffff ? 2 : 1);
  let [start, end] = [0, text.length];
  while (left && start < end && isStripped(text.slice(start, start + sizeAt(start)))) start += sizeAt(start);
  while (right && start < end && isStripped(text.slice(end - sizeAt(end - 2), end))) end -= sizeAt(end - 2);
  return text.slice(start, end);
}

export const markup = (text: string): Value => Object.assign(wrap(text), { isMarkup: true });

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' };

export function escapedHtml(value: Value): string {
  if (value.isMarkup) return str(value);
  spendOnText(str(value).length);
  return str(value).replace(/[&<>"']/g, (character) => (spend(1), ENTITIES[character]));
}
