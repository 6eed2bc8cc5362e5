import { checkBoolean, checkNoOptions, checkObject, checkOptions, wrongType } from '../common/arguments.js';
import type { Kernels } from '../index.js';
import type { ModelConfig } from './config.js';
import type { Resources } from './resources.js';
import type { Network } from './run/network.js';
import type { Watcher } from './run/steps.js';
import { Session } from './session.js';
import type { ChatMessage, TextCodec } from './text/codec.js';
import { checkTokens } from './tokens.js';
import type { Weight } from './weights.js';

/** Resident weights and a tokenizer. Made by `loadModel`. */
export class Model {
  readonly config: Readonly<ModelConfig>;
  /** The kernels that it runs on, as for `model.kernels.startProfile()`. */
  readonly kernels: Kernels;
  /** The matrices from first to last, then the norms and biases. */
  readonly weights: readonly Weight[];
  readonly hasTokenizer: boolean;
  readonly hasChatTemplate: boolean;
  readonly #network: Network;
  readonly #codec: TextCodec;
  readonly #resources: Resources;

  /** @internal */
  constructor(network: Network, weights: readonly Weight[], codec: TextCodec, resources: Resources) {
    this.config = Object.freeze(network.config);
    this.kernels = network.nk;
    this.weights = weights;
    this.hasTokenizer = codec.hasTokenizer;
    this.hasChatTemplate = codec.hasChatTemplate;
    this.#network = network;
    this.#codec = codec;
    this.#resources = resources;
  }

  /** Adds BOS if the model does, unless `bos` is false. */
  encode(text: string, options: { bos?: boolean } = {}): number[] {
    if (typeof text !== 'string') throw wrongType('text', 'a string', text);
    const { bos = true } = checkOptions(options, ['bos']);
    return this.#codec.encode(text, checkBoolean('bos', bos));
  }

  /** A conversation through the model's chat template, ready for the assistant's turn. `variables` go to the template. */
  encodeChat(messages: readonly ChatMessage[], variables: Record<string, unknown> = {}): number[] {
    if (!Array.isArray(messages)) throw wrongType('messages', 'an array', messages);
    for (const [i, message] of (messages as readonly ChatMessage[]).entries()) {
      for (const key of ['role', 'content'] as const) {
        if (typeof message?.[key] !== 'string') throw wrongType(`messages[${i}].${key}`, 'a string', message?.[key]);
      }
    }
    checkObject('variables', variables);
    return this.#codec.encodeChat(messages, variables);
  }

  /** The inverse of `encode`: it drops the BOS which that adds, and keeps other special tokens. */
  decode(ids: ArrayLike<number>): string {
    const tokens = checkTokens('ids', ids, this.config.vocabSize);
    return this.#codec.decode(tokens.slice(this.#codec.prefixLength(tokens)));
  }

  /** Allocates a KV cache and scratch. */
  session(options?: never): Session {
    checkNoOptions('session', options);
    return this.#newSession(this.#network);
  }

  /** @internal A session that hands each step of its passes to `watcher`. */
  watchedSession(watcher: Watcher): Session {
    return this.#newSession({ ...this.#network, watcher });
  }

  /** Frees the weights and every session, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#resources.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #newSession(network: Network): Session {
    if (this.#resources.disposed) throw new TypeError('the model has been disposed');
    return new Session(network, this.#codec, this.#resources);
  }
}
