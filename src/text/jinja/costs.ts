// What the library's own filters and methods will cost. It is charged beforehand, as one call can fill the memory.
import { spend, spendOnList, spendOnText } from './budget.js';
import type { Call } from './builtins.js';
import { isDict, isList, isString, type Value } from './values.js';

const MAX_DEPTH = 100;

export function spendOnSize(value: Value): void {
  if (isString(value)) spendOnText(value.value.length);
  else if (isList(value)) spendOnList(value.value.length);
  else if (isDict(value)) spendOnList(value.value.size);
}

/**
 * For a walk through all of a value, which a list that holds another twice makes far longer than the value is large.
 * Each part may be given `padding` characters for each level that it is down.
 */
function spendOnWalk(value: Value, padding = 0, depth = 0): void {
  if (depth > MAX_DEPTH) throw new RangeError(`it has a value that is nested more than ${MAX_DEPTH} deep`);
  spend(1);
  spendOnText(padding * depth + (isString(value) ? value.value.length : 0));
  if (isList(value)) for (const item of value.value) spendOnWalk(item, padding, depth + 1);
  if (!isDict(value)) return;
  for (const [key, item] of value.value) {
    spendOnText(key.length);
    spendOnWalk(item, padding, depth + 1);
  }
}

/** The characters that an argument stands for: a text, a number of spaces, or a pair of separators. */
function widthOf(value: Value | undefined): number {
  if (!value) return 0;
  if (isList(value)) return value.value.reduce((sum, item) => sum + (isString(item) ? item.value.length : 0), 0);
  return isString(value) ? value.value.length : Math.max(Number(value.value) || 0, 0);
}

function occurrences(part: Value | string | undefined, { value: text }: Value): number {
  const wanted = typeof part === 'object' ? part.value : part;
  if (typeof text !== 'string' || typeof wanted !== 'string') return 0;
  if (wanted === '') return text.length + 1;
  let count = 0;
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) count++;
  return count;
}

function wordsIn({ value: text }: Value): number {
  let count = 0;
  for (const word = /\S+/g; word.test(String(text));) count++;
  return count;
}

function spendOnInsertions(count: number, width: number): void {
  spend(count / 2);
  spendOnText(count * width);
}

/** Those whose result can be far larger than their operand. */
const GROWING = new Map<string, (operand: Value, call: Call) => void>([
  ['split', (text, { args }) => spendOnList(args[0] && isString(args[0]) ? occurrences(args[0], text) : wordsIn(text))],
  ['replace', (text, { args }) => spendOnInsertions(occurrences(args[0], text), widthOf(args[1]))],
  [
    'indent',
    (text, { args, keywords }) =>
      spendOnInsertions(occurrences('\n', text) + 1, widthOf(args[0] ?? keywords.get('width'))),
  ],
  [
    'tojson',
    (value, { keywords }) => spendOnWalk(value, widthOf(keywords.get('indent')) + widthOf(keywords.get('separators'))),
  ],
]);

/** For the library's filter or method `name`. */
export function spendOnLibraryCall(name: string, operand: Value, call: Call): void {
  if (name !== 'get') (name.endsWith('sort') ? spendOnWalk : spendOnSize)(operand);
  GROWING.get(name)?.(operand, call);
}
