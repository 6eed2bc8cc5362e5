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

export function checkText({ text, ids }: TextOptions): void {
  if (text !== undefined && ids !== undefined) throw new TypeError('give text or ids, not both');
  if (text !== undefined && typeof text !== 'string') throw wrongType('text', 'a string', text);
  if (text?.trim() === '') throw new RangeError('the text is empty');
  if (ids !== undefined) checkInteger('the number of ids', ids?.length, 2);
}

/** The first `most` tokens. */
export function tokensOf(model: Model, { text, ids }: TextOptions, builtIn: string, most: number): number[] {
  if (ids !== undefined) return checkTokens('ids', ids, model.config.vocabSize).slice(0, most);
  if (!model.hasTokenizer) throw new Error('this model has no tokenizer, so it needs token ids in place of a text');
  const tokens = model.encode((text ?? builtIn).slice(0, most * MOST_CHARACTERS_PER_TOKEN)).slice(0, most);
  if (tokens.length < 2) throw new RangeError('the text must have at least two tokens');
  return tokens;
}
