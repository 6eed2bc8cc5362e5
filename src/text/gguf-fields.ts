import type { GgufMetadata } from '../formats/gguf/header.js';
import { GgufSpecialTokens } from './gguf-special-tokens.js';

export const TOKEN_TYPES = { unknown: 2, control: 3, userDefined: 4, unused: 5 };

/** The keys under tokenizer.ggml. */
export class TokenizerFields {
  readonly tokens: string[];
  readonly special: GgufSpecialTokens;

  constructor(readonly metadata: GgufMetadata) {
    this.tokens = this.list('tokens');
    this.special = new GgufSpecialTokens(metadata, this.tokens.length);
  }

  get(key: string): unknown {
    return this.metadata[`tokenizer.ggml.${key}`];
  }

  list<T>(key: string): T[] {
    const value = this.get(key);
    return Array.isArray(value) ? (value as T[]) : [];
  }

  /** Unused tokens pad the vocabulary, and have no text. */
  ids(): Record<string, number> {
    const types = this.list<number>('token_type');
    const ids = Object.create(null) as Record<string, number>;
    for (const [id, token] of this.tokens.entries()) if (types[id] !== TOKEN_TYPES.unused) ids[token] ??= id;
    return ids;
  }
}
