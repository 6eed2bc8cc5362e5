// The parts of @huggingface/tokenizers that are used. Its own declarations do not resolve under NodeNext.
import * as library from '@huggingface/tokenizers';

/** From words to tokens. */
export interface WordModel {
  (words: string[]): string[];
  tokens_to_ids: Map<string, number>;
  vocab: (string | undefined)[];
  unk_token_id: number | undefined;
  /** Cuts a word where no token can span, so that its parts can be looked up by themselves. */
  partsOf?: (word: string) => string[];
}

export interface Pipeline {
  normalizer: ((text: string) => string) | null;
  /** Section 0 is the start of the text. */
  pre_tokenizer: ((text: string, options: { section_index: number }) => string[]) | null;
  model: WordModel;
  post_processor: ((tokens: string[], pair: null, addsSpecial: true) => { tokens: string[] }) | null;
  decoder: ((tokens: string[]) => string) | null;
}

const Pipeline = library.Tokenizer as new (definition: object, settings: object) => Pipeline;

/** Builds the steps that are given. */
export function pipelineOf(steps: Partial<Record<keyof Pipeline, object | null>>): Pipeline {
  const { model = { type: 'BPE', vocab: {}, merges: [] }, normalizer = null, pre_tokenizer = null } = steps;
  const { post_processor = null, decoder = null } = steps;
  return new Pipeline({ model, normalizer, pre_tokenizer, post_processor, decoder, added_tokens: [] }, {});
}

/** A token of a word that is being merged. The lowest score merges first; `bias` rises from 0 to 1 along the word. */
export interface BpeNode {
  token: string;
  next: BpeNode;
  bias: number;
  score: number;
}

export interface Bpe extends WordModel {
  /** The pieces that are left of a word once all merges are made. */
  bpe(word: string): string[];
  /** Queues the merge of `node` and the next, if there is one. */
  add_node(queue: { push(node: BpeNode): void }, node: BpeNode): void;
}

export const Bpe = (library as unknown as { BPE: new (config: object) => Bpe }).BPE;
