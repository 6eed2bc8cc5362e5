import { checkOptions, wrongType } from '../../common/arguments.js';
import type { Kernels } from '../../core/index.js';
import { checkTokens } from '../tokens.js';
import { type EmbedTextOptions, type Input, TEXT_KEYS } from './input.js';
import type { EmbedOptions, Pipeline } from './pipeline.js';
import type { Pooling } from './pooling.js';

/** Turns texts into vectors. Made by `loadEmbedder`. */
export class Embedder {
  /** The length of a vector. */
  readonly dimensions: number;
  /** The longest input, with the tokens that go around a text. */
  readonly maxTokens: number;
  /** A list for a model that puts the vectors of several modes one after another. */
  readonly pooling: Pooling | readonly Pooling[];
  readonly normalize: boolean;
  /** The model's own prefixes by name, as in `prompts.query`. */
  readonly prompts: Readonly<Record<string, string>>;
  readonly kernels: Kernels;
  readonly #pipeline: Pipeline;

  /** @internal */
  constructor(pipeline: Pipeline) {
    const { maxTokens, poolings, stages, prompts } = pipeline.settings;
    this.dimensions = pipeline.width;
    this.maxTokens = maxTokens;
    this.pooling = poolings.length === 1 ? poolings[0] : Object.freeze(poolings);
    this.normalize = stages.findLast(({ kind }) => kind !== 'shorten')?.kind === 'normalize';
    this.prompts = Object.freeze(prompts);
    this.kernels = pipeline.network.nk;
    this.#pipeline = pipeline;
  }

  /** The token ids that `embed` runs for a text. */
  encode(text: string, options: EmbedTextOptions = {}): number[] {
    if (typeof text !== 'string') throw wrongType('text', 'a string', text);
    return this.#pipeline.encoderFor(checkOptions(options, TEXT_KEYS)).single(text, 'text', 0).ids;
  }

  /** A vector for each text. A list of token ids in place of a text is run as it is. */
  embed(texts: readonly (string | ArrayLike<number>)[], options: EmbedOptions = {}): Promise<Float32Array[]> {
    return this.#pipeline.run(
      texts,
      options,
      (encoder) => (text, name, index) =>
        typeof text === 'string' ? encoder.single(text, name, index) : this.#fromIds(text, name),
    );
  }

  /** Frees the weights, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#pipeline.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #fromIds(given: unknown, name: string): Input {
    if (typeof given !== 'object' || given === null) throw wrongType(name, 'a string', given);
    const ids = checkTokens(name, given as ArrayLike<number>, this.#pipeline.network.config.vocabSize);
    if (ids.length <= this.maxTokens) return { ids, isTruncated: false, skipped: 0 };
    throw new RangeError(`${name} must have at most ${this.maxTokens} token ids, got ${ids.length}`);
  }
}
