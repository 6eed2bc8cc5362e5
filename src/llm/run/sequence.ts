import type { Tensor } from '../../core/index.js';
import { usesLongRope } from '../config.js';
import type { Transformer } from './transformer.js';

/** A session's tokens, and how far the KV cache has caught up with them. */
export class Sequence {
  readonly tokens: number[] = [];
  /** The slots that are filled. A generated token is not run until something follows it. */
  cached = 0;

  constructor(readonly transformer: Transformer) {}

  truncate(length: number): void {
    this.tokens.length = length;
    this.cached = Math.min(this.cached, length);
  }

  /** Runs what is not cached, chunk by chunk, and hands over the logits of the last `outputs` tokens. */
  async catchUp(
    outputs: number,
    signal: AbortSignal | undefined,
    use: (logits: Tensor, firstRow: number) => void,
  ): Promise<void> {
    const { tokens, transformer } = this;
    const firstOutput = tokens.length - outputs;
    // The long RoPE turns every key anew, so a sequence that crosses into it or out of it starts over.
    const isLong = usesLongRope(transformer.network.config, tokens.length);
    this.cached = isLong === transformer.isLong ? Math.min(this.cached, firstOutput) : 0;
    transformer.isLong = isLong;
    // So does one that was rewound to tokens whose keys a layer with a window has let go.
    if (!transformer.canResumeAt(this.cached)) this.cached = 0;
    while (this.cached < tokens.length) {
      const slot = this.cached;
      const end = Math.min(slot + transformer.network.config.chunkLength, tokens.length);
      const from = Math.min(Math.max(slot, firstOutput), end);
      await transformer.run({ ids: tokens.slice(slot, end), slot, outputs: end - from, signal });
      this.cached = end;
      if (from < end) transformer.readLogits((logits, row) => use(logits, from - firstOutput + row));
    }
  }
}
