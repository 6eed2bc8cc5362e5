import type { Pipeline } from './library.js';
import { SPACE, type AddedToken } from './vocabulary.js';

const encoder = new TextEncoder();

/** Byte-level BPE spells a printable byte as its Latin-1 character, and the others, in order, from U+0100 on. */
const BYTE_OF_CHARACTER = new Map<string, number>();
for (let byte = 0, moved = 0; byte < 256; byte++) {
  const isPrintable = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  BYTE_OF_CHARACTER.set(String.fromCharCode(isPrintable ? byte : 256 + moved++), byte);
}

interface Spelling {
  isByteLevel: boolean;
  /** Tokens such as <0x0A> stand for one byte. */
  hasByteTokens: boolean;
  isGguf?: boolean;
}

/** The UTF-8 that each token adds to a text. The library gives only strings, in which part of a character is lost. */
export class TokenBytes {
  /** Encoding puts a space before a text, which decoding takes off again. */
  readonly dropsFirstSpace: boolean;

  constructor(
    private readonly pipeline: Pipeline,
    private readonly addedTokens: ReadonlyMap<number, AddedToken>,
    private readonly spelling: Spelling,
  ) {
    const word = `${SPACE}a`;
    this.dropsFirstSpace = !spelling.isByteLevel && this.decode([word]) !== this.amidText(word);
  }

  /** Empty for an id with no token: embeddings are often padded past the tokenizer's last. */
  of(id: number): Uint8Array {
    const { isByteLevel, hasByteTokens, isGguf } = this.spelling;
    const added = this.addedTokens.get(id)?.content;
    if (added !== undefined && (isByteLevel || isGguf)) return encoder.encode(added);
    const token = added ?? this.pipeline.model.vocab[id];
    if (token === undefined) return new Uint8Array(0);
    if (isByteLevel) {
      const bytes = Array.from(token, (character) => BYTE_OF_CHARACTER.get(character));
      return bytes.includes(undefined) ? encoder.encode(token) : Uint8Array.from(bytes as number[]);
    }
    if (hasByteTokens && /^<0x[\da-f]{2}>$/i.test(token)) return Uint8Array.of(Number(token.slice(1, -1)));
    return encoder.encode(this.amidText(token));
  }

  private decode(tokens: string[]): string {
    return this.pipeline.decoder?.(tokens) ?? tokens.join(' ');
  }

  /** Decoders treat the first token apart, so another goes before it. */
  private amidText(token: string): string {
    return this.decode(['a', token]).slice(1);
  }
}
