// How much an error counts in each column of each matrix: the mean square of the input that the column multiplies.
import { decodeImportance, encodeImportance } from '../llm/importance.js';
import type { Step } from '../llm/run/steps.js';
import { fingerprint } from './fingerprint.js';
import { feed } from './passes.js';
import { inTurn } from './progress.js';
import { matrixNameOf } from './residuals.js';
import { spread } from './tokens.js';
import type { Baseline, Trials } from './trials.js';

/** The text is run in windows of at most this many tokens, each from position 0. */
export const WINDOW_TOKENS = 512;
export const DEFAULT_CALIBRATION_TOKENS = 4096;

/** This share of the median is added to every mean square: a column that one text leaves idle may matter to another. */
const DAMPING = 0.1;

export interface Calibration {
  /** Of the text, all of which were run. */
  tokens: number[];
  /** By weight name, as a recipe stores it and as the quantizer takes it. An embedding has one only if it is the head too. */
  encoded: Record<string, string>;
  importance: Record<string, Float32Array | undefined>;
}

function addSquares(sums: Float64Array, rows: Float32Array): void {
  for (let at = 0; at < rows.length; at += sums.length) {
    for (let i = 0; i < sums.length; i++) sums[i] += rows[at + i] * rows[at + i];
  }
}

function damped(sums: Float64Array): Float64Array {
  const median = sums.slice().sort()[sums.length >> 1];
  return sums.map((sum) => sum + DAMPING * median);
}

async function measureImportance(trials: Trials, windows: number[][]): Promise<Record<string, string>> {
  const sums = new Map<string, Float64Array>();
  const watcher = (step: Step, run: () => void) => {
    if (step.kind !== 'linear') return run();
    const name = matrixNameOf(step);
    if (!sums.has(name)) sums.set(name, new Float64Array(step.weight.matrix.cols));
    addSquares(sums.get(name)!, step.input.data);
    if (name !== 'lm_head') run();
  };
  const items = windows.map((ids) => ({ name: 'calibrating', cost: ids.length, ids }));
  await trials.watched(watcher, () =>
    inTurn(items, trials.onProgress, ({ ids }) => feed(trials.runner, ids, () => {})),
  );
  if (trials.handles.get('embedding') === trials.handles.get('lm_head')) sums.set('embedding', sums.get('lm_head')!);
  if (![...sums.values()].every((values) => values.every(Number.isFinite)))
    throw new Error('the float model gives values that are not finite on the calibration text');
  return Object.fromEntries([...sums].map(([name, values]) => [name, encodeImportance(damped(values))]));
}

/**
 * Of more than `most` tokens, windows from all over the text are run. `baseline` is any pass of this model, and tells
 * its cached importances from those of another.
 */
export async function calibrate(
  trials: Trials,
  baseline: Baseline,
  tokens: number[],
  most: number,
): Promise<Calibration> {
  const { model } = trials;
  const used = Math.min(tokens.length, most);
  // A window from inside the text begins as the text does, with a BOS if the model takes one.
  const start = tokens[0] === model.config.bosToken ? tokens.slice(0, 1) : [];
  const count = Math.ceil(used / (Math.min(WINDOW_TOKENS, model.config.contextLength) - start.length));
  const parts = spread(tokens, count, Math.ceil(used / count));
  const windows = parts.map((part, index) => (index === 0 ? part : [...start, ...part]));
  const key = `${baseline.logits.fingerprint} importance ${fingerprint(windows)}`;
  const encoded = await trials.cached(key, () => measureImportance(trials, windows));
  const importance = Object.fromEntries(Object.entries(encoded).map(([name, text]) => [name, decodeImportance(text)]));
  return { tokens: parts.flat(), encoded, importance };
}
