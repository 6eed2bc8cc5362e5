// The two things that the lab asks of a session: the logits over a text, and a greedy sample.
import type { Model, Session } from '../llm/index.js';
import { likeliest } from './scores.js';

export const PROMPT_TOKENS = 6;
export const SAMPLE_TOKENS = 12;

export interface Runner {
  model: Model;
  session: Session;
  signal: AbortSignal | undefined;
}

/** Hands over the logits after each token. */
export async function feed(
  { model, session, signal }: Runner,
  ids: readonly number[],
  useRow: (logits: Float32Array) => void,
): Promise<void> {
  const { chunkLength, vocabSize } = model.config;
  session.rewind(0);
  for (let first = 0; first < ids.length; first += chunkLength) {
    const logits = await session.forward(ids.slice(first, first + chunkLength), { logits: 'all', signal });
    for (let at = 0; at < logits.length; at += vocabSize) useRow(logits.subarray(at, at + vocabSize));
  }
}

/**
 * The start of `ids` and the greedy tokens after it. `guess` is another model's sample: one pass checks all of it, and
 * tokens are run one by one only from where this model differs.
 */
export async function sampleOf(runner: Runner, ids: readonly number[], guess?: readonly number[]): Promise<number[]> {
  const { model, session, signal } = runner;
  const tokens = ids.slice(0, PROMPT_TOKENS);
  const length = tokens.length + SAMPLE_TOKENS;
  const fed = (guess ?? tokens).slice(0, length - 1);
  const best: number[] = [];
  await feed(runner, fed, (logits) => best.push(likeliest(logits)));
  for (let isOnGuess = true; tokens.length < length;) {
    const last = tokens.length - 1;
    isOnGuess &&= tokens[last] === fed[last];
    if (!isOnGuess) session.rewind(last);
    const next = isOnGuess ? best[last] : likeliest(await session.forward([tokens[last]], { signal }));
    if (next < 0 || model.config.eosTokens.includes(next)) break;
    tokens.push(next);
  }
  return tokens;
}

export const sampleText = (model: Model, tokens: number[]): string =>
  model.hasTokenizer ? model.decode(tokens) : tokens.join();
