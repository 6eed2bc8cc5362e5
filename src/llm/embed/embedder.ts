import { checkOptions, wrongType } from '../../common/arguments.js';
import type { Kernels } from '../../core/index.js';
import { usesLongRope } from '../config.js';
import { Pacer } from '../pacer.js';
import { Resources } from '../resources.js';
import { nonFiniteError } from '../run/damage.js';
import type { Network } from '../run/network.js';
import { checkSignal } from '../../common/signal.js';
import type { TextCodec } from '../../text/codec.js';
import { checkTokens } from '../tokens.js';
import { BATCH_TOKENS, batchesOf } from './batches.js';
import { type EmbedTextOptions, type Input, InputEncoder, TEXT_KEYS } from './input.js';
import { PackedPass } from './packed-pass.js';
import { pool, type Pooling } from './pooling.js';
import type { Settings } from './settings.js';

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

/** Turns texts into vectors. Made by `loadEmbedder`. */
export class Embedder {
  /** The length of a vector. */
  readonly dimensions: number;
  /** The longest input, with the tokens that go around a text. */
  readonly maxTokens: number;
  readonly pooling: Pooling;
  readonly normalize: boolean;
  /** The model's own prefixes by name, as in `prompts.query`. */
  readonly prompts: Readonly<Record<string, string>>;
  readonly kernels: Kernels;
  readonly #network: Network;
  /** For texts that are mostly special tokens. */
  readonly #exactNetwork: Network;
  readonly #codec: TextCodec;
  readonly #settings: Settings;
  readonly #resources: Resources;
  readonly #pass: PackedPass;
  /** Passes share their memory, so each waits for the one before. */
  #lastPass: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(network: Network, exactNetwork: Network, codec: TextCodec, settings: Settings, resources: Resources) {
    this.dimensions = settings.dimensions;
    this.maxTokens = settings.maxTokens;
    this.pooling = settings.pooling;
    this.normalize = settings.normalize;
    this.prompts = Object.freeze(settings.prompts);
    this.kernels = network.nk;
    this.#network = network;
    this.#exactNetwork = exactNetwork;
    this.#codec = codec;
    this.#settings = settings;
    this.#resources = resources;
    this.#pass = new PackedPass(network, BATCH_TOKENS, resources);
  }

  /** The token ids that `embed` runs for a text. */
  encode(text: string, options: EmbedTextOptions = {}): number[] {
    if (typeof text !== 'string') throw wrongType('text', 'a string', text);
    return new InputEncoder(this.#codec, this.#settings, checkOptions(options, TEXT_KEYS)).single(text, 'text', 0).ids;
  }

  /** A vector for each text. A list of token ids in place of a text is run as it is. */
  async embed(texts: readonly (string | ArrayLike<number>)[], options: EmbedOptions = {}): Promise<Float32Array[]> {
    const { onProgress, signal } = checkOptions(options, [...TEXT_KEYS, 'onProgress', 'signal']);
    if (onProgress !== undefined && typeof onProgress !== 'function')
      throw wrongType('onProgress', 'a function', onProgress);
    checkSignal(signal);
    const encoder = new InputEncoder(this.#codec, this.#settings, options);
    const checked = this.#checkTexts(texts);
    this.#check(signal);

    // All are encoded first, so that a text that is too long is refused before any work is spent.
    const inputs: Input[] = [];
    const pacer = new Pacer();
    for (const [index, text] of checked.entries()) {
      inputs.push(
        typeof text === 'string'
          ? encoder.single(text, `texts[${index}]`, index)
          : { ids: text, isTruncated: false, skipped: 0 },
      );
      if (pacer.due) await pacer.pause().then(() => this.#check(signal));
    }
    const vectors = new Array<Float32Array>(checked.length);
    let [done, truncated] = [0, 0];
    for (const batch of batchesOf(
      inputs.length,
      (index) => inputs[index],
      (input) => this.#kindOf(input),
    )) {
      const result = this.#lastPass.then(() => this.#run(batch, signal));
      this.#lastPass = result.catch(() => {});
      (await result).forEach((vector, i) => (vectors[batch[i].index] = vector));
      done += batch.length;
      truncated += batch.filter(({ isTruncated }) => isTruncated).length;
      onProgress?.({ done, total: checked.length, truncated });
    }
    return vectors;
  }

  /** Frees the weights, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#resources.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #check(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (this.#resources.disposed) throw new TypeError('the embedder has been disposed');
  }

  #checkTexts(texts: readonly (string | ArrayLike<number>)[]): (string | number[])[] {
    if (!Array.isArray(texts)) throw wrongType('texts', 'an array of strings', texts);
    return Array.from(texts as unknown[], (text, index) => {
      if (typeof text === 'string') return text;
      if (typeof text !== 'object' || text === null) throw wrongType(`texts[${index}]`, 'a string', text);
      const ids = checkTokens(`texts[${index}]`, text as ArrayLike<number>, this.#network.config.vocabSize);
      if (ids.length <= this.maxTokens) return ids;
      throw new RangeError(`texts[${index}] must have at most ${this.maxTokens} token ids, got ${ids.length}`);
    });
  }

  #networkFor({ ids }: Input): Network {
    if (!this.#codec.hasTokenizer) return this.#network;
    const { addedTokens } = this.#codec.tokenizer;
    const special = ids.filter((id) => addedTokens.get(id)?.special).length;
    return special > MOST_SPECIAL_SHARE * ids.length ? this.#exactNetwork : this.#network;
  }

  /** Texts of one kind have the same RoPE and the same form of activations. */
  #kindOf(input: Input): string {
    return [usesLongRope(this.#network.config, input.ids.length), this.#networkFor(input) === this.#network].join();
  }

  async #run(batch: Input[], signal: AbortSignal | undefined): Promise<Float32Array[]> {
    this.#check(signal);
    const network = this.#networkFor(batch[0]);
    const { hiddenSize } = network.config;
    // A text that is longer than a batch runs alone, in memory of its own.
    const { length } = batch[0].ids;
    const temporary = this.#resources.add(new Resources());
    try {
      const pass = length > BATCH_TOKENS ? new PackedPass(network, length, temporary) : this.#pass;
      const outputs = await pass.run(
        network,
        batch.map(({ ids }) => ids),
        () => this.#check(signal),
      );
      this.#check(signal);
      return outputs.map(({ data }, index) => {
        const vector = pool(data.subarray(batch[index].skipped * hiddenSize), hiddenSize, this.pooling, this.normalize);
        if (!vector.every(Number.isFinite)) throw nonFiniteError(network, 'vectors');
        return this.dimensions < hiddenSize ? vector.slice(0, this.dimensions) : vector;
      });
    } finally {
      this.#resources.forget(temporary);
      temporary.dispose();
    }
  }
}
