import { checkBoolean, checkInteger, checkObject, checkOptions, outOfRange, wrongType } from '../common/arguments.js';
import type { Kernels } from '../core/index.js';
import type { ModelConfig } from './config.js';
import type { ModelSampling, SamplingDefaults } from './load/sampling-defaults.js';
import type { Resources } from './resources.js';
import type { Network } from './run/network.js';
import { Runner } from './run/runner.js';
import { Sequence } from './run/sequence.js';
import type { Watcher } from './run/steps.js';
import { Session, type SessionOptions } from './session.js';
import { checkMessages, type ChatMessage } from '../text/chat/messages.js';
import type { EncodeOptions, TextCodec } from '../text/codec.js';
import { checkTokens } from './tokens.js';
import type { Weight } from './weights.js';

function checkSwitches<Options extends object>(options: Options, known: (keyof Options & string)[]): Options {
  checkOptions(options, known);
  for (const key of known) if (options[key] !== undefined) checkBoolean(key, options[key]);
  return options;
}

/** Resident weights and a tokenizer. Made by `loadModel`. */
export class Model {
  readonly config: Readonly<ModelConfig>;
  /** The kernels that it runs on, as for `model.kernels.startProfile()`. */
  readonly kernels: Kernels;
  /** The matrices from first to last, then the norms and biases. */
  readonly weights: readonly Weight[];
  readonly hasTokenizer: boolean;
  readonly hasChatTemplate: boolean;
  /** How the model's files say to sample it, as options for `generate`. Empty if they do not. */
  readonly samplingDefaults: Readonly<SamplingDefaults>;
  /** The keys of those files that `samplingDefaults` leaves out, because `generate` has no such option. */
  readonly unsupportedSampling: readonly string[];
  readonly #network: Network;
  readonly #codec: TextCodec;
  readonly #resources: Resources;
  readonly #runner: Runner;

  /** @internal */
  constructor(
    network: Network,
    weights: readonly Weight[],
    codec: TextCodec,
    sampling: ModelSampling,
    resources: Resources,
  ) {
    this.config = Object.freeze(network.config);
    this.kernels = network.nk;
    this.weights = weights;
    this.hasTokenizer = codec.hasTokenizer;
    this.hasChatTemplate = codec.hasChatTemplate;
    this.samplingDefaults = Object.freeze(sampling.defaults);
    this.unsupportedSampling = sampling.unsupported;
    this.#network = network;
    this.#codec = codec;
    this.#resources = resources;
    this.#runner = resources.add(new Runner());
  }

  /** Adds BOS if the model does, unless `bos` is false. */
  encode(text: string, options: EncodeOptions = {}): number[] {
    if (typeof text !== 'string') throw wrongType('text', 'a string', text);
    return this.#codec.encode(text, checkSwitches(options, ['bos', 'eos', 'parseSpecial']));
  }

  /**
   * A conversation through the model's chat template, ready for the assistant's turn. `variables` go to the template.
   * Only the template can make special tokens: those in messages and variables stay text, unless `parseSpecial` is true.
   */
  encodeChat(
    messages: readonly ChatMessage[],
    variables: Record<string, unknown> = {},
    options: Pick<EncodeOptions, 'parseSpecial'> = {},
  ): number[] {
    checkMessages(messages);
    checkObject('variables', variables);
    if ('parseSpecial' in variables) throw new TypeError('parseSpecial is no variable, and goes in the third argument');
    return this.#codec.encodeChat(messages, variables, checkSwitches(options, ['parseSpecial']).parseSpecial);
  }

  /** The inverse of `encode`: it drops the BOS which that adds, and keeps other special tokens unless told to skip them. */
  decode(ids: ArrayLike<number>, options: { skipSpecialTokens?: boolean } = {}): string {
    const { skipSpecialTokens } = checkSwitches(options, ['skipSpecialTokens']);
    return this.#codec.decode(checkTokens('ids', ids, this.config.vocabSize), skipSpecialTokens);
  }

  /** The UTF-8 that a token adds to a text, which may be part of a character. Empty for an id that has no token. */
  tokenBytes(id: number): Uint8Array {
    return this.#codec.tokenizer.bytes.of(checkInteger('id', id, 0, this.config.vocabSize - 1));
  }

  /** Whether a token marks structure, such as the end of a turn, and is no text. */
  isSpecialToken(id: number): boolean {
    checkInteger('id', id, 0, this.config.vocabSize - 1);
    return this.#codec.tokenizer.addedTokens.get(id)?.special ?? false;
  }

  /** A session takes memory as it fills. */
  session(options: SessionOptions = {}): Session {
    const most = this.config.contextLength;
    const { contextLength = most } = checkOptions(options, ['contextLength']);
    if (checkInteger('contextLength', contextLength, 1) > most) {
      throw outOfRange('contextLength', `at most the ${most} that the model was loaded with`, contextLength);
    }
    return this.#newSession(this.#network, { ...this.config, contextLength });
  }

  /** @internal A session that hands each step of its passes to `watcher`. */
  watchedSession(watcher: Watcher): Session {
    return this.#newSession({ ...this.#network, watcher }, this.config);
  }

  /** Frees the weights and every session, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#resources.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #newSession(network: Network, config: ModelConfig): Session {
    if (this.#resources.disposed) throw new TypeError('the model has been disposed');
    return new Session(this.#runner, this.#codec, () => new Sequence(this.#runner, network, config));
  }
}
