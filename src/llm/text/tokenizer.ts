import { describe } from '../../common/arguments.js';
import { AddedTokenFinder } from './added-tokens.js';
import { bpeModel } from './bpe.js';
import { correctedDecoder, correctedPreTokenizer, hasStep } from './corrected-steps.js';
import { Pipeline } from './library.js';
import { TokenBytes } from './token-bytes.js';
import type { AddedToken, Definition, Vocabulary } from './vocabulary.js';

const NO_MODEL = { type: 'BPE', vocab: {}, merges: [] };

export const isBpe = ({ model }: Definition): boolean => (model.type ?? (model.merges && 'BPE')) === 'BPE';

function pipelineOf(definition: Definition, model: object): Pipeline {
  const { normalizer = null, pre_tokenizer: words, post_processor = null, decoder } = definition;
  const corrected = {
    pre_tokenizer: words ? correctedPreTokenizer(words) : null,
    decoder: decoder ? correctedDecoder(decoder) : null,
  };
  return new Pipeline({ model, normalizer, post_processor, ...corrected, added_tokens: [] }, {});
}

/** Throws what makes a definition unusable, without the cost of indexing its vocabulary. */
export function checkDefinition(definition: Definition): void {
  const { model } = definition;
  if (typeof model?.vocab !== 'object' || model.vocab === null) throw new Error('it has no vocabulary');
  if (![undefined, 'BPE', 'WordPiece', 'Unigram'].includes(model.type as string)) {
    throw new Error(`the model type ${describe(model.type)} is not supported`);
  }
  if (isBpe(definition) && !Array.isArray(model.merges ?? model.scores)) throw new Error('it has no merges');
  for (const key of ['continuing_subword_prefix', 'end_of_word_suffix', 'dropout']) {
    if (isBpe(definition) && model[key]) throw new Error(`BPE with ${key} is not supported`);
  }
  pipelineOf(definition, NO_MODEL);
}

/** Added tokens, then the library's normalizer, pre-tokenizer and model. */
export class Tokenizer {
  /** The ids that go before and after a text. */
  readonly prefix: number[];
  readonly suffix: number[];
  readonly addedTokens = new Map<number, AddedToken>();
  readonly bytes: TokenBytes;
  private readonly pipeline: Pipeline;
  private readonly inRawText: AddedTokenFinder;
  private readonly inNormalizedText: AddedTokenFinder;

  constructor(definition: Definition, { frame, isGguf }: Pick<Vocabulary, 'frame' | 'isGguf'>) {
    const added = (definition.added_tokens ?? []).filter(({ content }) => content !== '');
    for (const token of added) this.addedTokens.set(token.id, token);
    const pipeline = (this.pipeline = pipelineOf(definition, isBpe(definition) ? NO_MODEL : definition.model));
    if (isBpe(definition)) {
      const special = new Set(added.filter((token) => token.special).map(({ content }) => content));
      pipeline.model = bpeModel(definition.model, special);
    }

    const [raw, normalized] = [new Map<string, AddedToken>(), new Map<string, AddedToken>()];
    for (const token of added) {
      if (token.normalized ?? !token.special) normalized.set(this.normalize(token.content), token);
      else raw.set(token.content, token);
    }
    normalized.delete('');
    const blank = isGguf ? /[ \t-\r]/ : /\p{White_Space}/u;
    this.inRawText = new AddedTokenFinder(raw, blank);
    this.inNormalizedText = new AddedTokenFinder(normalized, blank);

    const isByteLevel = hasStep(definition.decoder, 'ByteLevel');
    const hasByteTokens = hasStep(definition.decoder, 'ByteFallback');
    this.bytes = new TokenBytes(pipeline, this.addedTokens, { isByteLevel, hasByteTokens, isGguf });
    ({ prefix: this.prefix, suffix: this.suffix } = frame ?? this.postProcessorFrame(added));
  }

  /** With no prefix or suffix. `shield` is a character that keeps added tokens from matching, and is then dropped. */
  encode(text: string, parseSpecial: boolean, shield?: string): number[] {
    const { pre_tokenizer: cut, model } = this.pipeline;
    const ids: number[] = [];
    let section = 0;
    for (const stretch of this.inRawText.split(text, parseSpecial)) {
      const isId = typeof stretch === 'number';
      for (const part of isId ? [stretch] : this.inNormalizedText.split(this.normalize(stretch), parseSpecial)) {
        if (typeof part === 'number') ids.push(part);
        else {
          const plain = shield ? part.replaceAll(shield, '') : part;
          const words = cut ? cut(plain, { section_index: section }) : [plain];
          for (const token of model(words)) ids.push(model.tokens_to_ids.get(token) ?? model.unk_token_id!);
        }
        section++;
      }
    }
    return ids;
  }

  private normalize(text: string): string {
    return this.pipeline.normalizer?.(text) ?? text;
  }

  private postProcessorFrame(added: AddedToken[]): { prefix: number[]; suffix: number[] } {
    const { post_processor: process, model } = this.pipeline;
    const idOf = (token: string) => {
      const id = added.find(({ content }) => content === token)?.id ?? model.tokens_to_ids.get(token);
      if (id === undefined) throw new Error(`its post-processor adds ${describe(token)}, which is no token`);
      return id;
    };
    const tokens = process?.([''], null, true).tokens ?? [''];
    const text = tokens.indexOf('');
    return { prefix: tokens.slice(0, text).map(idOf), suffix: tokens.slice(text + 1).map(idOf) };
  }
}
