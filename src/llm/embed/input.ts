import type { TextCodec } from '../../text/codec.js';
import type { Settings } from './settings.js';

/** One text as the model takes it. */
export interface Input {
  ids: number[];
  isTruncated: boolean;
  /** How many of its first tokens the pooling leaves out. */
  skipped: number;
}

/** A text that is too long is cut, and keeps the tokens that go around it, such as [CLS] and [SEP]. */
export function encodeInput(
  codec: TextCodec,
  settings: Settings,
  prefix: string,
  text: string,
  parseSpecial: boolean,
): Input {
  const { maxTokens, lowercases, truncatesStart, poolsPrefix } = settings;
  const { tokenizer } = codec;
  const cased = (part: string) => (lowercases ? part.toLowerCase() : part);
  const opening = tokenizer.prefix.length;
  if (maxTokens <= opening + tokenizer.suffix.length) {
    throw new RangeError(`maxTokens must leave room for a token of text, got ${maxTokens}`);
  }
  const skipped = poolsPrefix || prefix === '' ? 0 : opening + tokenizer.encode(cased(prefix), parseSpecial).length;
  if (!truncatesStart) return { ...codec.encodeTruncated(cased(prefix + text), maxTokens, parseSpecial), skipped };
  const ids = codec.encode(cased(prefix + text), { parseSpecial });
  const isTruncated = ids.splice(opening, ids.length - maxTokens).length > 0;
  return { ids, isTruncated, skipped };
}
