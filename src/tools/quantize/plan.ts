// From the float model and a request to a recipe for the file, and the float pass that the file is scored against.
import { checkInteger } from '../../common/arguments.js';
import type { Kernels } from '../../core/index.js';
import type { QuantizerType } from '../../encodings/ggml-encodings.js';
import type { Recipe } from '../../llm/index.js';
import { fittingType } from '../../llm/quantize.js';
import { CALIBRATION_TEXT } from '../../numerics/calibration-text.js';
import { calibrate } from '../../numerics/calibration.js';
import { openTrials } from '../../numerics/float-model.js';
import { type Budget, budgetBytes } from '../../numerics/recipe/budget.js';
import { chooseRecipe, leastBytes } from '../../numerics/recipe/choose.js';
import { DEFAULT_PROBE_TOKENS } from '../../numerics/recipe/losses.js';
import { uniformChoice } from '../../numerics/recipe/uniform.js';
import { countWeights, describeForms, recipeOf, type Target, type Unit, unitsOf } from '../../numerics/recipe/units.js';
import { CHECKING_TEXT } from '../../numerics/texts.js';
import { type TextOptions, tokensOf, tokensThroughout } from '../../numerics/tokens.js';
import type { Baseline, Measurement, TrialOptions } from '../../numerics/trials.js';
import type { Layout } from './gguf-file.js';

/** It has a `type` or a `budget`. The names are those of the command's flags. */
export interface Request {
  model: string;
  type?: QuantizerType;
  pure?: boolean;
  budget?: Budget;
  calibrationTokens: number;
  probeTokens?: number;
  checkTokens?: number;
}

export interface Means {
  kernels: Kernels;
  options: TrialOptions;
}

export interface Plan {
  recipe: Recipe;
  check: Baseline;
  weightCount: number;
  summary: string;
  /** For a budget. */
  comparison?: Measurement[];
}

const DEFAULT_CHECK_TOKENS = 512;

/** What the matrices may take. A size is that of the whole file, and bits are those of the matrices alone. */
function matrixBudget(budget: Budget, units: Unit[], target: Target, { otherBytes }: Layout): number {
  const bytes = budgetBytes(budget, units) - ('bytes' in budget ? otherBytes : 0);
  const least = leastBytes(units, target);
  if (bytes >= least) return bytes;
  const megabytes = Math.ceil((least + otherBytes) / 1e4) / 100;
  const bits = Math.ceil((800 * least) / countWeights(units)) / 100;
  throw new RangeError(`the budget is too small: this model needs at least ${megabytes}MB, or ${bits}bits`);
}

export async function planFile(
  request: Request,
  [calibrationText, checkText]: TextOptions[],
  layout: Layout,
  { kernels, options }: Means,
): Promise<Plan> {
  const { budget, type, pure = false, calibrationTokens } = request;
  let [checkTokens, probeTokens] = [0, 0];
  const countTokens = (most: number) => {
    checkTokens = checkInteger('--check-tokens', request.checkTokens ?? Math.min(DEFAULT_CHECK_TOKENS, most), 2, most);
    probeTokens = checkInteger('--probe-tokens', request.probeTokens ?? Math.min(DEFAULT_PROBE_TOKENS, most), 2, most);
    return Math.max(checkTokens, probeTokens);
  };
  const { trials } = await openTrials(request.model, kernels, countTokens, options);
  try {
    const alignment = budget && 'bytes' in budget ? layout.alignment : undefined;
    const target: Target = { kind: 'gguf', blocks: { blockSize: 32, symmetric: false }, alignment };
    const units = unitsOf(trials, (name) => layout.tensorNames.get(name));
    const bytes = budget && matrixBudget(budget, units, target, layout);
    const tokens = tokensThroughout(trials.model, calibrationText, CALIBRATION_TEXT, calibrationTokens);
    const check = await trials.runFloat(tokensOf(trials.model, checkText, CHECKING_TEXT, checkTokens), {
      withSamples: false,
    });
    const calibration = await calibrate(trials, check, tokens, calibrationTokens);
    const weightCount = countWeights(units);
    if (bytes !== undefined) {
      const evidence = { trials, calibration, target, activations: 'f32' as const, probeTokens };
      return { check, weightCount, ...(await chooseRecipe(units, bytes, check, evidence)) };
    }
    const { forms } = uniformChoice(type!, !pure, units, target);
    const isUnfit = trials.matrices.some(({ cols }) => fittingType(type!, cols) !== type);
    const reason = isUnfit ? ` A matrix whose width is no multiple of ${type}'s block takes another type.` : '';
    const summary = `Its matrices: ${describeForms(forms)}.${reason}`;
    return { check, weightCount, summary, recipe: recipeOf(units, forms, target, calibration) };
  } finally {
    trials.model.dispose();
  }
}
