import type { Choice } from './chooser.js';
import type { TextCodec } from '../../text/codec.js';
import type { TextStream } from '../../text/stream.js';

/** `logprob` and `logprobs` are there if they were asked for. */
export interface GeneratedToken extends Choice {
  /** The whole characters that this token completes, up to any stop string. Empty for a model with no tokenizer. */
  text: string;
  /** All of the token's UTF-8, which may be part of a character. */
  bytes: Uint8Array;
}

/** One character a byte. Stop strings are matched on bytes, since a token may hold half of one's first character. */
const searchable = (bytes: Uint8Array): string => Array.from(bytes, (byte) => String.fromCharCode(byte)).join('');

/** Gives the tokens of one generation their text, and holds back those that may turn out to begin a stop string. */
export class Reply {
  private readonly stream?: TextStream;
  private readonly stops: string[];
  private readonly held: { choice: Choice; bytes: Uint8Array }[] = [];
  /** The bytes of `held`, where there are stop strings. */
  private pending = '';

  constructor(
    private readonly codec: TextCodec,
    before: readonly number[],
    stop: readonly string[],
  ) {
    // With stop strings and no tokenizer, this throws the reason.
    if (codec.hasTokenizer || stop.length > 0) this.stream = codec.streamAfter(before);
    this.stops = stop.map((text) => searchable(new TextEncoder().encode(text)));
  }

  get hasStopString(): boolean {
    return this.stops.some((stop) => this.pending.includes(stop));
  }

  add(choice: Choice): void {
    const bytes = this.stream ? this.codec.tokenizer.bytes.of(choice.token) : new Uint8Array(0);
    this.held.push({ choice, bytes });
    if (this.stops.length > 0) this.pending += searchable(bytes);
  }

  /** The tokens that are sure to be part of the reply. After the last token, that is all that begin before a stop string. */
  take(isLast: boolean): GeneratedToken[] {
    const taken: GeneratedToken[] = [];
    let sure = isLast ? this.firstStop() : this.firstPossibleStop();
    while (this.held.length > 0 && (isLast ? sure > 0 : sure >= this.held[0].bytes.length)) {
      const { choice, bytes } = this.held.shift()!;
      taken.push({ ...choice, text: this.stream?.push(bytes.subarray(0, sure)) ?? '', bytes });
      this.pending = this.pending.slice(bytes.length);
      sure -= bytes.length;
    }
    return taken;
  }

  private firstStop(): number {
    const starts = this.stops.map((stop) => this.pending.indexOf(stop));
    return starts.reduce((first, start) => (start < 0 ? first : Math.min(first, start)), Infinity);
  }

  private firstPossibleStop(): number {
    const { pending, stops } = this;
    for (let start = 0; start < pending.length; start++) {
      const rest = pending.slice(start);
      if (stops.some((stop) => stop.startsWith(rest))) return start;
    }
    return Infinity;
  }
}
