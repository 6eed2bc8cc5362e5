// From texts to one vector each: what an embedder and a reranker share. A reranker's vector has one value.
import { checkOptions, wrongType } from '../../common/arguments.js';
import { checkSignal } from '../../common/signal.js';
import type { TextCodec } from '../../text/codec.js';
import { usesLongRope } from '../config.js';
import { Pacer } from '../pacer.js';
import { Resources } from '../resources.js';
import { nonFiniteError } from '../run/damage.js';
import type { Network } from '../run/network.js';
import { BATCH_TOKENS, batchesOf } from './batches.js';
import { type EmbedTextOptions, type Input, InputEncoder, TEXT_KEYS } from './input.js';
import { PackedPass } from './packed-pass.js';
import { pool } from './pooling.js';
import type { Settings } from './settings.js';
import type { LoadedStage } from './stages.js';

export interface EmbedProgress {
  /** Counts of texts. */
  done: number;
  total: number;
  /** How many of those done were cut to `maxTokens`. */
  truncated: number;
}

export interface EmbedOptions extends EmbedTextOptions {
  onProgress?: (progress: EmbedProgress) => void;
  signal?: AbortSignal;
}

/**
 * Special tokens, such as [CLS] and [UNK], have activations with outliers, which int8 rounds badly. That shows in a text
 * with a larger share of them than this: MiniLM's cosine with float falls to 0.998 on one word.
 */
const MOST_SPECIAL_SHARE = 1 / 4;

export class Pipeline {
  /** The length of a vector. */
  readonly width: number;
  private readonly pass: PackedPass;
  /** Passes share their memory, so each waits for the one before. */
  private lastPass: Promise<unknown> = Promise.resolve();

  /** `exactNetwork` is for texts that are mostly special tokens. */
  constructor(
    readonly network: Network,
    private readonly exactNetwork: Network,
    private readonly codec: TextCodec,
    readonly settings: Settings,
    private readonly stages: readonly LoadedStage[],
    private readonly resources: Resources,
  ) {
    this.width = stages.at(-1)?.width ?? settings.poolings.length * network.config.hiddenSize;
    this.pass = new PackedPass(network, BATCH_TOKENS, resources);
  }

  encoderFor(options: EmbedTextOptions): InputEncoder {
    return new InputEncoder(this.codec, this.settings, options);
  }

  /** `inputsBy` gives the means to make each text's input. */
  async run(
    texts: readonly unknown[],
    options: EmbedOptions,
    inputsBy: (encoder: InputEncoder) => (text: unknown, name: string, index: number) => Input,
  ): Promise<Float32Array[]> {
    const { onProgress, signal } = checkOptions(options, [...TEXT_KEYS, 'onProgress', 'signal']);
    if (onProgress !== undefined && typeof onProgress !== 'function')
      throw wrongType('onProgress', 'a function', onProgress);
    checkSignal(signal);
    if (!Array.isArray(texts)) throw wrongType('texts', 'an array of strings', texts);
    this.check(signal);

    // All are encoded first, so that a text that is too long is refused before any work is spent.
    const inputOf = inputsBy(this.encoderFor(options));
    const inputs: Input[] = [];
    const pacer = new Pacer();
    for (const [index, text] of Array.from<unknown>(texts).entries()) {
      inputs.push(inputOf(text, `texts[${index}]`, index));
      if (pacer.due) await pacer.pause().then(() => this.check(signal));
    }

    const vectors = new Array<Float32Array>(inputs.length);
    let [done, truncated] = [0, 0];
    for (const batch of batchesOf(inputs, (input) => this.kindOf(input))) {
      const result = this.lastPass.then(() => this.runBatch(batch, signal));
      this.lastPass = result.catch(() => {});
      (await result).forEach((vector, i) => (vectors[batch[i].index] = vector));
      done += batch.length;
      truncated += batch.filter(({ isTruncated }) => isTruncated).length;
      onProgress?.({ done, total: inputs.length, truncated });
    }
    return vectors;
  }

  dispose(): void {
    this.resources.dispose();
  }

  private check(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (this.resources.disposed) throw new TypeError('the model has been disposed');
  }

  private networkFor({ ids }: Input): Network {
    if (!this.codec.hasTokenizer) return this.network;
    const { addedTokens } = this.codec.tokenizer;
    const special = ids.filter((id) => addedTokens.get(id)?.special).length;
    return special > MOST_SPECIAL_SHARE * ids.length ? this.exactNetwork : this.network;
  }

  /** Texts of one kind have the same RoPE and the same form of activations. */
  private kindOf(input: Input): string {
    return [usesLongRope(this.network.config, input.ids.length), this.networkFor(input) === this.network].join();
  }

  private async runBatch(batch: Input[], signal: AbortSignal | undefined): Promise<Float32Array[]> {
    this.check(signal);
    const network = this.networkFor(batch[0]);
    // A text that is longer than a batch runs alone, in memory of its own.
    const { length } = batch[0].ids;
    const temporary = this.resources.add(new Resources());
    try {
      const pass = length > BATCH_TOKENS ? new PackedPass(network, length, temporary) : this.pass;
      const outputs = await pass.run(network, batch, () => this.check(signal));
      this.check(signal);
      return outputs.map((rows, index) => this.vectorOf(rows.data, batch[index].skipped));
    } finally {
      this.resources.forget(temporary);
      temporary.dispose();
    }
  }

  private vectorOf(rows: Float32Array, skipped: number): Float32Array {
    const { hiddenSize } = this.network.config;
    const { poolings } = this.settings;
    const pooled = new Float64Array(poolings.length * hiddenSize);
    poolings.forEach((pooling, i) => pooled.set(pool(rows, hiddenSize, pooling, skipped), i * hiddenSize));
    const vector = new Float32Array(this.stages.reduce<Float64Array>((x, stage) => stage.apply(x), pooled));
    // An activation could turn an infinity into a finite value.
    if (pooled.every(Number.isFinite) && vector.every(Number.isFinite)) return vector;
    throw nonFiniteError(this.network, 'results');
  }
}
