import { checkInteger, wrongType } from '../common/arguments.js';

/** A checked copy of an array or typed array of token ids. */
export function checkTokens(name: string, ids: ArrayLike<number>, vocabSize: number): number[] {
  if (!Array.isArray(ids) && !(ArrayBuffer.isView(ids) && 'length' in ids)) {
    throw wrongType(name, 'an array of token ids', ids);
  }
  return Array.from(ids as ArrayLike<number>, (id, i) =>
    Number.isInteger(id) && id >= 0 && id < vocabSize ? id : checkInteger(`${name}[${i}]`, id, 0, vocabSize - 1),
  );
}
