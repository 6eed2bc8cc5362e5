import { checkInteger, wrongType } from '../common/arguments.js';
import type { Model } from '../llm/index.js';
import { checkTokens } from '../llm/tokens.js';

/** What is fed to the model: `text`, `ids`, or else a built-in text. */
export interface TextOptions {
  text?: string;
  ids?: ArrayLike<number>;
}

/** No tokenizer packs more into a token of real text, and a long file would take long to encode whole. */
const MOST_CHARACTERS_PER_TOKEN = 64;
const STRETCHES = 16;

export function checkText({ text, ids }: TextOptions): void {
  if (text !== undefined && ids !== undefined) throw new TypeError('give text or ids, not both');
  if (text !== undefined && typeof text !== 'string') throw wrongType('text', 'a string', text);
  if (text?.trim() === '') throw new RangeError('the text is empty');
  if (ids !== undefined) checkInteger('the number of ids', ids?.length, 2);
}

/** `count` stretches of `length`, the first at the start and the last at the end. */
export function spread<Whole extends string | number[]>(whole: Whole, count: number, length: number): Whole[] {
  const step = count > 1 ? (whole.length - length) / (count - 1) : 0;
  return Array.from({ length: count }, (_, i) => Math.round(i * step)).map(
    (at) => whole.slice(at, at + length) as Whole,
  );
}

function encode(model: Model, text: string): number[] {
  if (!model.hasTokenizer) throw new Error('this model has no tokenizer, so it needs token ids in place of a text');
  const tokens = model.encode(text, { parseSpecial: false });
  if (tokens.length < 2) throw new RangeError('the text must have at least two tokens');
  return tokens;
}

/** The first `most` tokens. */
export function tokensOf(model: Model, { text, ids }: TextOptions, builtIn: string, most: number): number[] {
  if (ids !== undefined) return checkTokens('ids', ids, model.config.vocabSize).slice(0, most);
  return encode(model, (text ?? builtIn).slice(0, most * MOST_CHARACTERS_PER_TOKEN)).slice(0, most);
}

/** The tokens of a whole text or, where that has far more than `enough`, of stretches from all over it. */
export function tokensThroughout(model: Model, { text, ids }: TextOptions, builtIn: string, enough: number): number[] {
  if (ids !== undefined) return checkTokens('ids', ids, model.config.vocabSize);
  const whole = text ?? builtIn;
  const characters = enough * MOST_CHARACTERS_PER_TOKEN;
  return encode(model, whole.length > characters ? spread(whole, STRETCHES, characters / STRETCHES).join('\n') : whole);
}
