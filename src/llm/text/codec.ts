import { Template } from '@huggingface/jinja';
import { Tokenizer } from '@huggingface/tokenizers';
import type { Vocabulary } from './vocabulary.js';

export interface ChatMessage {
  role: string;
  content: string;
}

/** The part of the library that is used. Its own declarations do not resolve under NodeNext. */
interface Library {
  encode(text: string, options: { add_special_tokens: boolean }): { ids: number[] };
  decode(ids: number[]): string;
  token_to_id(token: string): number | undefined;
  id_to_token(id: number): string | undefined;
}
const Library = Tokenizer as new (definition: object, settings: object) => Library;

/** Text to ids and back. The tokenizer is built on first use, which a caller who works with ids never pays for. */
export class TextCodec {
  private built?: { library: Library; prefix: number[] };

  constructor(private readonly vocabulary: Vocabulary) {}

  get hasTokenizer(): boolean {
    return this.vocabulary.definition !== undefined;
  }

  get hasChatTemplate(): boolean {
    return this.vocabulary.chatTemplate !== undefined;
  }

  /** `isStart` says that nothing comes before the text, so that it gets the model's BOS. */
  encode(text: string, isStart: boolean): number[] {
    const { library, prefix } = this.tokenizer;
    const { ids } = library.encode(text, { add_special_tokens: false });
    return isStart ? [...prefix, ...ids] : ids;
  }

  /** The count of ids at the start that `encode` adds and that are no part of the text. */
  prefixLength(ids: readonly number[]): number {
    const { prefix } = this.tokenizer;
    return prefix.every((id, i) => ids[i] === id) ? prefix.length : 0;
  }

  decode(ids: readonly number[]): string {
    const { library } = this.tokenizer;
    // Embeddings are often padded past the tokenizer's last id.
    const known = ids.filter((id) => library.id_to_token(id) !== undefined);
    return known.length > 0 ? library.decode(known) : '';
  }

  /** A template writes its own BOS. */
  encodeChat(messages: readonly ChatMessage[], variables: Record<string, unknown>): number[] {
    const { chatTemplate, bosText = '', eosText = '' } = this.vocabulary;
    if (chatTemplate === undefined) throw new Error('this model has no chat template; give it plain text instead');
    const context = { bos_token: bosText, eos_token: eosText, add_generation_prompt: true, ...variables, messages };
    let text: string;
    try {
      text = new Template(chatTemplate).render(context);
    } catch (cause) {
      throw new Error(`the model's chat template failed: ${(cause as Error).message}`, { cause });
    }
    return this.encode(text, false);
  }

  private get tokenizer(): { library: Library; prefix: number[] } {
    return (this.built ??= this.build());
  }

  private build(): { library: Library; prefix: number[] } {
    const { definition, lack, addsBos, bosToken, bosText } = this.vocabulary;
    if (!definition) throw new Error(`this model takes token ids only: ${lack}`);
    let library: Library;
    try {
      library = new Library(definition(), { clean_up_tokenization_spaces: false });
    } catch (cause) {
      throw new Error(`the model's tokenizer is damaged or unsupported: ${(cause as Error).message}`, { cause });
    }
    const bos = (bosText === undefined ? undefined : library.token_to_id(bosText)) ?? bosToken;
    const isAdded = addsBos ?? library.encode('', { add_special_tokens: true }).ids[0] === bos;
    return { library, prefix: isAdded && bos !== undefined ? [bos] : [] };
  }
}
