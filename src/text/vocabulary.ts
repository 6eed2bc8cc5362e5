import type { Json } from '../sources/sniff.js';
import type { PairFrame } from './pair-frame.js';

/** A token that is found in the text whole, before the rest is cut into words. */
export interface AddedToken {
  id: number;
  content: string;
  /** It marks structure, such as the end of a turn, and is no part of the text. */
  special?: boolean;
  /** It is looked for after the normalizer, and not before. */
  normalized?: boolean;
  /** It takes the white space before or after it. */
  lstrip?: boolean;
  rstrip?: boolean;
  single_word?: boolean;
}

/** What tokenizer.json holds. A BPE model may have `scores` in place of `merges`: see bpe.ts. */
export interface Definition {
  model: Json;
  added_tokens?: AddedToken[];
  normalizer?: Json | null;
  pre_tokenizer?: Json | null;
  post_processor?: Json | null;
  decoder?: Json | null;
  truncation?: Json | null;
}

/** Older files do not state it. */
export const modelType = ({ model }: Definition): string =>
  (model.type as string | undefined) ?? (Array.isArray(model.vocab) ? 'Unigram' : model.merges ? 'BPE' : 'WordPiece');

/** A model's tokenizer and chat templates as its files describe them, not yet built. */
export interface Vocabulary {
  definition?: () => Definition;
  /** Why there is no definition. */
  lack?: string;
  /** The ids before and after every text. By default they are those of the definition's post-processor. */
  frame?: { prefix: number[]; suffix: number[] };
  pairFrame?: PairFrame;
  /** A text that is too long loses its start, and not its end. */
  truncatesStart?: boolean;
  /** The definition comes from a GGUF file, and llama.cpp's rules hold where they differ from transformers'. */
  isGguf?: boolean;
  /** The files turn `parseSpecial` off by default. */
  splitsSpecial?: boolean;
  /** By name. A model with one template calls it `default`. */
  chatTemplates?: Map<string, string>;
  /** What templates know as `bos_token`, `eos_token` and so on. */
  namedTokens?: Record<string, string>;
}

/** With text put in lower case before it is normalized. Special tokens have been found by then. */
export function lowercasing({ definition, ...rest }: Vocabulary): Vocabulary {
  function lowercased(): Definition {
    const original = definition!();
    const steps = [original.normalizer?.normalizers ?? original.normalizer ?? []].flat() as Json[];
    if (steps.some(({ type }) => type === 'Lowercase')) return original;
    return { ...original, normalizer: { type: 'Sequence', normalizers: [{ type: 'Lowercase' }, ...steps] } };
  }
  return { ...rest, definition: definition && lowercased };
}

/** Cuts text before and after each match. */
export const isolate = (pattern: string): Json => ({
  type: 'Split',
  pattern: { Regex: pattern },
  behavior: 'Isolated',
  invert: false,
});

export const inSequence = (...pretokenizers: Json[]): Json => ({ type: 'Sequence', pretokenizers });

export const replace = (from: string, content: string): Json => ({
  type: 'Replace',
  pattern: { String: from },
  content,
});

export const replaceMatches = (pattern: string, content: string): Json => ({
  type: 'Replace',
  pattern: { Regex: pattern },
  content,
});

/** SentencePiece's spelling of a space. */
export const SPACE = '▁';

export const sentencePieceDecoder = (dropsFirstSpace: boolean): Json => ({
  type: 'Sequence',
  decoders: [
    replace(SPACE, ' '),
    { type: 'ByteFallback' },
    { type: 'Fuse' },
    { type: 'Strip', content: ' ', start: Number(dropsFirstSpace), stop: 0 },
  ],
});
