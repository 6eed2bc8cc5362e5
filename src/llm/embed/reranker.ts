import { wrongType } from '../../common/arguments.js';
import type { Kernels } from '../../core/index.js';
import type { EmbedOptions, Pipeline } from './pipeline.js';

/** Scores texts against a query, by reading each together with it. Made by `loadReranker`. */
export class Reranker {
  /** The longest input: the query, a text and the tokens that go around them. */
  readonly maxTokens: number;
  /** The model's own prefixes by name. */
  readonly prompts: Readonly<Record<string, string>>;
  readonly kernels: Kernels;
  readonly #pipeline: Pipeline;

  /** @internal */
  constructor(pipeline: Pipeline) {
    this.maxTokens = pipeline.settings.maxTokens;
    this.prompts = Object.freeze(pipeline.settings.prompts);
    this.kernels = pipeline.network.nk;
    this.#pipeline = pipeline;
  }

  /** A score for each text. The higher, the better it answers the query. */
  async score(query: string, texts: readonly string[], options: EmbedOptions = {}): Promise<Float32Array> {
    if (typeof query !== 'string') throw wrongType('query', 'a string', query);
    const vectors = await this.#pipeline.run(texts, options, (encoder) => {
      const pairWith = encoder.pairsWith(query);
      return (text, name, index) => {
        if (typeof text !== 'string') throw wrongType(name, 'a string', text);
        return pairWith(text, name, index);
      };
    });
    return Float32Array.from(vectors, ([score]) => score);
  }

  /** Frees the weights, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#pipeline.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
