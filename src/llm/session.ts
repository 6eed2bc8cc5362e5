import { checkChoice, checkInteger, checkNoOptions, checkOptions } from '../common/arguments.js';
import type { Tensor } from '../core/index.js';
import type { ModelConfig } from './config.js';
import { ContextFullError } from './context-full.js';
import { Decoder } from './run/decoder.js';
import { checkGenerateOptions, type GenerateOptions } from './run/generate-options.js';
import type { Runner } from './run/runner.js';
import type { Sequence } from './run/sequence.js';
import { checkSignal } from '../common/signal.js';
import type { TextCodec } from '../text/codec.js';
import { Reply, type GeneratedToken } from './run/reply.js';
import { checkTokens, promptTokens } from './tokens.js';

export interface SessionOptions {
  /** The most tokens that this session holds. The model's `contextLength` is the default, and the limit. */
  contextLength?: number;
}

export interface ForwardOptions {
  logits?: 'last' | 'all';
  signal?: AbortSignal;
}

/** Of the last `generate`, and up to date while it runs. The speeds leave out the caller's own time. */
export interface SessionStats {
  /** Passes through the model, those of the prompt included. */
  steps: number;
  /** Tokens yielded. */
  tokens: number;
  /** Tokens that were run to choose the first new one. */
  promptTokens: number;
  prefillTokensPerSecond: number;
  /** Of the tokens after the first; 0 until there is one. */
  decodeTokensPerSecond: number;
  /** Undefined until the generation ends by itself. */
  stopped: 'maxTokens' | 'stopToken' | 'stop' | 'context' | undefined;
}

const newStats = (): SessionStats => ({
  steps: 0,
  tokens: 0,
  promptTokens: 0,
  prefillTokensPerSecond: 0,
  decodeTokensPerSecond: 0,
  stopped: undefined,
});

/** Some browsers round the clock to a millisecond, so a short time can read as none. */
const perSecond = (count: number, ms: number): number => (ms > 0 ? (1000 * count) / ms : 0);

/** One sequence of tokens and its KV cache. Made by `model.session()`. Sessions that run at once share their passes. */
export class Session {
  readonly #config: ModelConfig;
  readonly #codec: TextCodec;
  readonly #sequence: Sequence;
  #stats = newStats();
  #isRunning = false;
  /** Counts the calls that change the sequence, so that a suspended generation notices them. */
  #changes = 0;
  /** The count of tokens at the sequence's end that were chosen but not yielded, because a stop string may begin in them. */
  #held = 0;

  /** @internal */
  constructor(runner: Runner, codec: TextCodec, start: () => Sequence) {
    this.#sequence = runner.open(this, start);
    this.#config = this.#sequence.config;
    this.#codec = codec;
  }

  /** The most tokens that it holds. */
  get contextLength(): number {
    return this.#config.contextLength;
  }

  /** The count of tokens given to the session or yielded by it. */
  get position(): number {
    return this.#sequence.tokens.length - this.#held;
  }

  get stats(): SessionStats {
    return { ...this.#stats };
  }

  /** Forgets the tokens from `position` on. */
  rewind(position: number, options?: never): void {
    checkNoOptions('rewind', options);
    this.#checkIsIdle();
    this.#truncate(checkInteger('position', position, 0, this.position));
    this.#changes++;
  }

  /** Rewinds to the start that the session shares with `ids`, and returns the rest of them, to be fed next. */
  reusePrefix(ids: ArrayLike<number>, options?: never): number[] {
    checkNoOptions('reusePrefix', options);
    const wanted = checkTokens('ids', ids, this.#config.vocabSize);
    const { tokens } = this.#sequence;
    let shared = 0;
    while (shared < Math.min(wanted.length - 1, this.position) && wanted[shared] === tokens[shared]) shared++;
    this.rewind(shared);
    return wanted.slice(shared);
  }

  /** Another session with the same tokens. The two share the memory of their caches until either changes it. */
  fork(options?: never): Session {
    checkNoOptions('fork', options);
    this.#checkIsIdle();
    return new Session(this.#sequence.runner, this.#codec, () => this.#sequence.fork(this.position));
  }

  /** Appends `ids`, and resolves to the logits after the last of them, or to [ids.length, vocabSize] for 'all'. */
  async forward(ids: ArrayLike<number>, options: ForwardOptions = {}): Promise<Float32Array> {
    const { logits = 'last', signal } = checkOptions(options, ['logits', 'signal']);
    checkChoice('logits', logits, ['last', 'all']);
    checkSignal(signal);
    const { vocabSize } = this.#config;
    const tokens = checkTokens('ids', ids, vocabSize);
    if (tokens.length === 0) throw new RangeError('ids must hold at least one token, got none');
    const start = this.#append('ids', tokens);
    const outputs = logits === 'all' ? tokens.length : 1;
    return this.#run(start, async () => {
      const result = new Float32Array(outputs * vocabSize);
      const use = (rows: Tensor, first: number) => result.set(rows.data, first * vocabSize);
      await this.#sequence.catchUp(outputs, { use, picks: false, signal, hasMore: false });
      return result;
    });
  }

  /** Appends the prompt, and then each token that it yields. Text gets a BOS only at position 0. */
  async *generate(prompt: string | ArrayLike<number>, options: GenerateOptions = {}): AsyncGenerator<GeneratedToken> {
    const generation = checkGenerateOptions(options, this.#config);
    const sequence = this.#sequence;
    const ids = promptTokens(this.#codec, this.#config, prompt, this.position, options.parseSpecial);
    if (this.position + ids.length === 0) throw new RangeError('prompt must hold at least one token, got none');
    const reply = new Reply(this.#codec, sequence.tokens.slice(0, this.position).concat(ids), generation.stop);
    const start = this.#append('prompt', ids);
    const changes = this.#changes;
    const decoder = new Decoder(sequence, generation);
    const stats = (this.#stats = newStats());
    stats.promptTokens = Math.max(this.position - sequence.cached, 1);
    sequence.steps = 0;

    let [chosen, decodeMs] = [0, 0];
    const isFull = () => sequence.tokens.length === this.#config.contextLength;
    const limit = () => (chosen === generation.maxTokens ? 'maxTokens' : isFull() ? 'context' : undefined);
    let stopped: SessionStats['stopped'] = limit();
    while (!stopped) {
      const began = performance.now();
      const choice = await this.#run(chosen === 0 ? start : this.position, () => decoder.next());
      const ms = performance.now() - began;
      if (chosen === 0) stats.prefillTokensPerSecond = perSecond(stats.promptTokens, ms);
      else stats.decodeTokensPerSecond = perSecond(chosen, (decodeMs += ms));
      stats.steps = sequence.steps;
      chosen++;
      if (generation.stopTokens.has(choice.token)) stopped = 'stopToken';
      else {
        sequence.tokens.push(choice.token);
        this.#held++;
        reply.add(choice);
        stopped = reply.hasStopString ? 'stop' : limit();
      }
      for (const token of reply.take(stopped !== undefined)) {
        this.#held--;
        stats.tokens++;
        yield token;
        if (this.#changes !== changes) throw new Error('the session was changed by another call during this generate');
      }
    }
    this.#truncate(this.position);
    stats.stopped = stopped;
  }

  /** Frees its cache now. Otherwise that waits until the session is collected. */
  dispose(): void {
    this.#sequence.runner.close(this.#sequence);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #checkIsIdle(): void {
    if (this.#sequence.disposed) throw new TypeError('the session has been disposed');
    if (this.#isRunning) throw new Error('the session is still running; await that call, or use another session');
  }

  #truncate(position: number): void {
    this.#sequence.truncate(position);
    this.#held = 0;
  }

  /** Returns the position before. */
  #append(name: string, ids: readonly number[]): number {
    this.#checkIsIdle();
    const start = this.position;
    const { contextLength } = this.#config;
    if (start + ids.length > contextLength) throw new ContextFullError(name, ids.length, start, contextLength);
    // A generation may have left tokens that it held back, or slots that lookahead filled for tokens never taken.
    this.#truncate(start);
    for (const id of ids) this.#sequence.tokens.push(id);
    this.#changes++;
    return start;
  }

  /** If `work` fails or is cancelled, the session goes back to `fallback`. */
  async #run<T>(fallback: number, work: () => Promise<T>): Promise<T> {
    this.#checkIsIdle();
    this.#isRunning = true;
    try {
      return await work();
    } catch (error) {
      this.#truncate(fallback);
      throw error;
    } finally {
      this.#isRunning = false;
    }
  }
}
