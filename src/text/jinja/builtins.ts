// The filters, tests and methods that the library lacks or gets wrong, among those that published templates use.
// One that is in neither place fails by its name.
import { spend, spendOnText } from './budget.js';
import {
  contains,
  dict,
  equals,
  escapedHtml,
  markup,
  isDict,
  isIterable,
  isList,
  isNumber,
  isString,
  isTrue,
  isUndefined,
  itemsOf,
  joined,
  list,
  Scope,
  str,
  strip,
  wrap,
  type Value,
} from './values.js';

export interface Call {
  args: Value[];
  keywords: Map<string, Value>;
}

/** Gives undefined to leave a case to the library. `filter` applies another filter. */
type Filter = (value: Value, call: Call, filter: (name: string, value: Value) => Value) => Value | undefined;

const table = <T>(entries: Record<string, T>): ReadonlyMap<string, T> => new Map(Object.entries(entries));

export const TESTS = table<(...values: Value[]) => boolean>({
  ...Object.fromEntries(new Scope().tests),
  iterable: isIterable,
  sequence: isIterable,
  number: isNumber,
  float: ({ type }) => type === 'FloatValue',
  ...{ eq: equals, equalto: equals, '==': equals },
  ...{ ne: (a, b) => !equals(a, b), '!=': (a, b) => !equals(a, b) },
  sameas: (a, b) => a.type === b.type && a.value === b.value,
  divisibleby: (a, b) => Number(a.value) % Number(b.value) === 0,
  in: (item, container) => contains(container, item),
});

function attribute(value: Value, path: Value): Value {
  const step = (inner: Value, key: string) =>
    (isDict(inner) ? inner.value.get(key) : isList(inner) ? inner.value[Number(key)] : undefined) ?? wrap(undefined);
  spend(str(path).length / 4);
  return str(path).split('.').reduce(step, value);
}

function testNamed(name: Value): (...values: Value[]) => boolean {
  const test = TESTS.get(str(name));
  if (!test) throw new Error(`Unknown test: ${str(name)}`);
  return test;
}

function selection(value: Value, [test, ...args]: Value[], keeps: boolean, path?: Value): Value {
  const passes = test ? testNamed(test) : isTrue;
  return list(filled(value).filter((item) => passes(path ? attribute(item, path) : item, ...args) === keeps));
}

/** Some filters take none for an empty list. */
const filled = (value: Value): Value[] => (isTrue(value) ? itemsOf(value) : []);
const pairsOf = (entries: Map<string, Value>) =>
  list([...entries].map(([key, item]) => (spend(2), list([wrap(key), item]))));

const orDefault: Filter = (value, { args: [fallback = wrap(''), isStrict], keywords }) =>
  isUndefined(value) || (isTrue(isStrict ?? keywords.get('boolean') ?? wrap(false)) && !isTrue(value))
    ? fallback
    : value;

const extreme =
  (isBetter: (a: number, b: number) => boolean): Filter =>
  (value) => {
    const items = itemsOf(value);
    if (!items.every(isNumber)) return undefined;
    const better = (best: Value, item: Value) => (isBetter(Number(item.value), Number(best.value)) ? item : best);
    return items.reduce(better, items[0] ?? wrap(undefined));
  };

/** In characters, for a text. */
function lengthOf(value: Value): number {
  if (!isString(value)) return isList(value) ? value.value.length : itemsOf(value).length;
  return value.value.replace(/[\u{10000}-\u{10ffff}]/gu, ' ').length;
}

/** For the filters that the library has only for strings. */
const onText =
  (name: string): Filter =>
  (value, _, filter) =>
    isString(value) ? undefined : filter(name, wrap(str(value)));

export const FILTERS = table<Filter>({
  string: (value) => wrap(str(value)),
  safe: (value) => markup(str(value)),
  escape: (value) => markup(escapedHtml(value)),
  e: (value, _, filter) => filter('escape', value),
  trim: (value, { args }) => wrap(strip(str(value), args[0])),
  upper: onText('upper'),
  lower: onText('lower'),
  capitalize: (value) => wrap(capitalized(str(value))),
  title: (value) => wrap(str(value).replace(/[^-\s({[<]+/g, capitalized)),
  default: orDefault,
  d: orDefault,
  length: (value) => wrap(lengthOf(value)),
  count: (value, _, filter) => filter('length', value),
  list: (value) => list(itemsOf(value)),
  first: (value) => itemsOf(value)[0] ?? wrap(undefined),
  last: (value) => itemsOf(value).at(-1) ?? wrap(undefined),
  items: (value) => (isUndefined(value) ? list([]) : isDict(value) ? pairsOf(value.value) : undefined),
  min: extreme((a, b) => a < b),
  max: extreme((a, b) => a > b),
  join(value, { args: [separator, path], keywords }) {
    path ??= keywords.get('attribute')!;
    const texts = itemsOf(value).map((item) => str(path ? attribute(item, path) : item));
    return wrap(joined(texts, str(separator ?? keywords.get('d') ?? wrap(''))));
  },
  map(value, { args, keywords }, filter) {
    const [path, fallback] = [keywords.get('attribute'), keywords.get('default')];
    if (!path) return args.length === 1 ? list(filled(value).map((item) => filter(str(args[0]), item))) : undefined;
    return list(
      filled(value)
        .map((item) => attribute(item, path))
        .map((item) => (fallback && isUndefined(item) ? fallback : item)),
    );
  },
  select: (value, { args }) => selection(value, args, true),
  reject: (value, { args }) => selection(value, args, false),
  selectattr: (value, { args: [path, ...rest] }) => selection(value, rest, true, path),
  rejectattr: (value, { args: [path, ...rest] }) => selection(value, rest, false, path),
  // What syntax.ts makes of a test that has an argument.
  is: (value, { args: [name, ...args] }) => wrap(testNamed(name)(value, ...args)),
  'is not': (value, { args: [name, ...args] }) => wrap(!testNamed(name)(value, ...args)),
  tojson(value) {
    if (isUndefined(value)) throw new Error('tojson was given something undefined');
    return undefined;
  },
});

function capitalized(text: string): string {
  spend(1);
  const [first = ''] = text;
  return first.toUpperCase() + text.slice(first.length).toLowerCase();
}

export const STRING_METHODS = table<(text: string, args: Value[]) => unknown>({
  strip: (text, [characters]) => strip(text, characters),
  lstrip: (text, [characters]) => strip(text, characters, { right: false }),
  rstrip: (text, [characters]) => strip(text, characters, { left: false }),
  capitalize: capitalized,
  title: (text) => text.replace(/\p{Cased}+/gu, capitalized),
  join: (text, [items]) => joined(itemsOf(items).map(str), text),
  format(text, args) {
    if (/[{}]/.test(text.replaceAll('{}', ''))) throw new Error('format() is supported only with {} for each argument');
    return text.replaceAll('{}', () => {
      const inserted = str(args.shift()!);
      spendOnText(inserted.length);
      return inserted;
    });
  },
});

/** The function `dict`, which takes a mapping or pairs, and then keywords. */
export function makeDict(args: Value[]): Value {
  const entries = (source: Value) =>
    isDict(source)
      ? [...source.value]
      : itemsOf(source)
          .map(itemsOf)
          .map(([key, item]) => [str(key), item]);
  return dict(args.flatMap(entries) as [string, Value][]);
}
