// Predicts the KL that each matrix would cause in each form. One form of each is measured on the model. The others
// follow from it, as KL goes with the squared error of a matrix's outputs, and that takes no pass to find.
import type { Activations } from '../../core/index.js';
import type { QuantizeOptions, WeightInfo } from '../../llm/index.js';
import { quantizeRows } from '../../llm/quantize.js';
import type { Calibration } from '../calibration.js';
import { spread } from '../tokens.js';
import type { Trials } from '../trials.js';
import type { Variant } from '../variant.js';
import { FLOAT, type Form, nearestForm, quantizationIn, type Target, type Unit } from './units.js';

/** The error of a form is taken on rows from all over the matrix, of about this many weights. */
const SAMPLED_WEIGHTS = 2 ** 15;
/** Each matrix is measured on this many stretches of the calibration text, joined. */
const PROBE_STRETCHES = 4;
export const DEFAULT_PROBE_TOKENS = 128;
/** For a matrix whose probe gave logits that are not finite: more than any finite one is likely to cause. */
const RUINOUS_KL = 1e3;

export interface Evidence {
  trials: Trials;
  calibration: Calibration;
  target: Target;
  activations: Activations;
  probeTokens: number;
}

/** Σ importance · error² over the whole matrix, from some of its rows. */
function squaredError(form: Form, weight: WeightInfo, { trials, calibration, target }: Evidence): number {
  const { name, rows, cols } = weight;
  const nk = trials.model.kernels;
  const importance = calibration.importance[name];
  const count = Math.min(rows, Math.max(Math.ceil(SAMPLED_WEIGHTS / cols), 16));
  const indices = Int32Array.from({ length: count }, (_, i) => ((i + 0.5) * rows) / count);
  const exact = nk.gather(trials.handles.get(name)!, indices);
  const rounded = nk.dequantizeBlocks(quantizeRows(nk, exact, cols, quantizationIn(form, weight, target, importance)!));
  let sum = 0;
  for (let i = 0; i < exact.length; i++) sum += (importance?.[i % cols] ?? 1) * (rounded[i] - exact[i]) ** 2;
  return (sum * rows) / count;
}

const probeFormOf = (unit: Unit, target: Target): Form =>
  target.kind === 'blocks in memory' ? 4 : nearestForm('Q4_0', unit, target);

async function probe(units: readonly Unit[], { trials, calibration, target, activations, probeTokens }: Evidence) {
  const { tokens, importance } = calibration;
  const stretch = Math.floor(probeTokens / PROBE_STRETCHES);
  const ids =
    tokens.length > probeTokens && stretch > 0
      ? spread(tokens, PROBE_STRETCHES, stretch).flat()
      : tokens.slice(0, probeTokens);
  const variants = units.map((unit): [string, Variant] => {
    const form = probeFormOf(unit, target);
    const quantize = (weight: WeightInfo): QuantizeOptions | undefined =>
      unit.weights.some(({ name }) => name === weight.name)
        ? quantizationIn(form, weight, target, importance[weight.name])
        : undefined;
    return [unit.weights[0].name, { quantize, activations }];
  });
  const measured = await trials.measureVariants(await trials.runFloat(ids, { withSamples: false }), variants);
  return measured.map(({ meanKL = RUINOUS_KL }) => meanKL);
}

/** The result takes the index of a unit. */
export async function predictLosses(
  units: readonly Unit[],
  evidence: Evidence,
): Promise<(index: number, form: Form) => number> {
  const measured = await probe(units, evidence);
  const errors = units.map(() => new Map<Form, number>([[FLOAT, 0]]));
  const errorOf = (index: number, form: Form): number => {
    if (!errors[index].has(form))
      errors[index].set(
        form,
        units[index].stored.reduce((sum, weight) => sum + squaredError(form, weight, evidence), 0),
      );
    return errors[index].get(form)!;
  };
  return (index, form) => {
    const probeError = errorOf(index, probeFormOf(units[index], evidence.target));
    // Weights that the probe's form holds exactly tell nothing of what an error costs, so none is risked.
    if (probeError === 0) return errorOf(index, form) > 0 ? RUINOUS_KL : 0;
    return (measured[index] * errorOf(index, form)) / probeError;
  };
}
