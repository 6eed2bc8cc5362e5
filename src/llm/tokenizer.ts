import { checkBoolean, checkInteger, checkObject, checkOptions, wrongType } from '../common/arguments.js';
import { checkMessages, type ChatMessage } from '../text/chat/messages.js';
import type { EncodeOptions, TextCodec } from '../text/codec.js';
import { checkTokens } from './tokens.js';

function checkSwitches<Options extends object>(options: Options, known: (keyof Options & string)[]): Options {
  checkOptions(options, known);
  for (const key of known) if (options[key] !== undefined) checkBoolean(key, options[key]);
  return options;
}

/** Text to token ids and back. Made by `loadTokenizer`, and every model is one. */
export class Tokenizer {
  readonly hasChatTemplate: boolean;
  readonly #codec: TextCodec;
  readonly #vocabSize: number;

  /** @internal */
  constructor(codec: TextCodec, vocabSize: number) {
    this.hasChatTemplate = codec.hasChatTemplate;
    this.#codec = codec;
    this.#vocabSize = vocabSize;
  }

  /** Adds BOS if the model does, unless `bos` is false. */
  encode(text: string, options: EncodeOptions = {}): number[] {
    if (typeof text !== 'string') throw wrongType('text', 'a string', text);
    return this.#codec.encode(text, checkSwitches(options, ['bos', 'eos', 'parseSpecial']));
  }

  /**
   * A conversation through the model's chat template, ready for the assistant's turn. `variables` go to the template.
   * Only the template can make special tokens: those in messages and variables stay text, unless `parseSpecial` is true.
   */
  encodeChat(
    messages: readonly ChatMessage[],
    variables: Record<string, unknown> = {},
    options: Pick<EncodeOptions, 'parseSpecial'> = {},
  ): number[] {
    checkMessages(messages);
    checkObject('variables', variables);
    if ('parseSpecial' in variables) throw new TypeError('parseSpecial is no variable, and goes in the third argument');
    return this.#codec.encodeChat(messages, variables, checkSwitches(options, ['parseSpecial']).parseSpecial);
  }

  /** The inverse of `encode`: it drops the BOS which that adds, and keeps other special tokens unless told to skip them. */
  decode(ids: ArrayLike<number>, options: { skipSpecialTokens?: boolean } = {}): string {
    const { skipSpecialTokens } = checkSwitches(options, ['skipSpecialTokens']);
    return this.#codec.decode(checkTokens('ids', ids, this.#vocabSize), skipSpecialTokens);
  }

  /** The UTF-8 that a token adds to a text, which may be part of a character. Empty for an id that has no token. */
  tokenBytes(id: number): Uint8Array {
    return this.#codec.tokenizer.bytes.of(checkInteger('id', id, 0, this.#vocabSize - 1));
  }

  /** Whether a token marks structure, such as the end of a turn, and is no text. */
  isSpecialToken(id: number): boolean {
    checkInteger('id', id, 0, this.#vocabSize - 1);
    return this.#codec.tokenizer.addedTokens.get(id)?.special ?? false;
  }
}
