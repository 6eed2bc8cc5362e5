import { checkInteger, wrongType } from '../common/arguments.js';
import type { TextCodec } from '../text/codec.js';
import { ContextFullError } from './context-full.js';

/** A checked copy of an array or typed array of token ids. */
export function checkTokens(name: string, ids: ArrayLike<number>, vocabSize: number): number[] {
  if (!Array.isArray(ids) && !(ArrayBuffer.isView(ids) && 'length' in ids)) {
    throw wrongType(name, 'an array of token ids', ids);
  }
  return Array.from(ids as ArrayLike<number>, (id, i) =>
    Number.isInteger(id) && id >= 0 && id < vocabSize ? id : checkInteger(`${name}[${i}]`, id, 0, vocabSize - 1),
  );
}

/** The checked ids of a prompt that goes at `position`. A huge text is refused as soon as it is known not to fit. */
export function promptTokens(
  codec: TextCodec,
  { vocabSize, contextLength }: { vocabSize: number; contextLength: number },
  prompt: string | ArrayLike<number>,
  position: number,
  parseSpecial: boolean | undefined,
): number[] {
  if (typeof prompt === 'string') {
    const options = { bos: position === 0, eos: false, parseSpecial };
    const { ids, isWhole } = codec.encodeStart(prompt, contextLength - position, options);
    if (!isWhole) throw new ContextFullError('prompt', ids.length, position, contextLength, false);
    prompt = ids;
  }
  if (Array.isArray(prompt)) codec.checkIsInModel('prompt', prompt as number[]);
  return checkTokens('prompt', prompt, vocabSize);
}
