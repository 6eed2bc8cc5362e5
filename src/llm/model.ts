import { checkInteger, checkOptions, outOfRange } from '../common/arguments.js';
import type { Kernels } from '../core/index.js';
import type { ModelConfig } from './config.js';
import type { ModelSampling, SamplingDefaults } from './load/sampling-defaults.js';
import type { Resources } from './resources.js';
import type { Network } from './run/network.js';
import { Runner } from './run/runner.js';
import { Sequence } from './run/sequence.js';
import type { Watcher } from './run/steps.js';
import { Session, type SessionOptions } from './session.js';
import type { TextCodec } from '../text/codec.js';
import { Tokenizer } from './tokenizer.js';
import type { Weight } from './weights.js';

/** Resident weights and a tokenizer. Made by `loadModel`. */
export class Model extends Tokenizer {
  readonly config: Readonly<ModelConfig>;
  /** The kernels that it runs on, as for `model.kernels.startProfile()`. */
  readonly kernels: Kernels;
  /** The matrices from first to last, then the norms and biases. */
  readonly weights: readonly Weight[];
  readonly hasTokenizer: boolean;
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
    super(codec, network.config.vocabSize);
    this.config = Object.freeze(network.config);
    this.kernels = network.nk;
    this.weights = weights;
    this.hasTokenizer = codec.hasTokenizer;
    this.samplingDefaults = Object.freeze(sampling.defaults);
    this.unsupportedSampling = sampling.unsupported;
    this.#network = network;
    this.#codec = codec;
    this.#resources = resources;
    this.#runner = resources.add(new Runner());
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
