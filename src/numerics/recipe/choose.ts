// From a budget to a recipe: a mix by predicted losses, checked on other text against the uniform choices that fit.
import type { Recipe } from '../../llm/index.js';
import type { Baseline, Measurement } from '../trials.js';
import { allocate, smallest } from './allocate.js';
import { type Evidence, predictLosses } from './losses.js';
import { type Choice, uniformChoices } from './uniform.js';
import { bytesIn, describeForms, type Form, formsOf, recipeOf, type Target, type Unit } from './units.js';

export interface RecipeResult {
  recipe: Recipe;
  /** On the other text: float, the recipe, and the uniform choices. Last comes the mix, if it lost to one of them. */
  comparison: Measurement[];
  /** In sentences: what was chosen, and any warning. */
  summary: string;
}

/** A uniform choice that is predicted to lose this many times what the mix does is not run. One bit is a factor of 4. */
const HOPELESS = 4;
/** For a sense of scale, these are measured whether or not they fit. */
const LANDMARKS = ['uniform int4', 'uniform int8'];
/** From about here on, a model's answers are plainly worse. */
const DAMAGING_KL = 0.5;

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
const lossOf = ({ meanKL = Infinity }: Measurement): number => meanKL;
const klOf = ({ meanKL }: Measurement): string => meanKL?.toPrecision(3) ?? 'not finite';

/** The bytes of the smallest mix. */
export const leastBytes = (units: readonly Unit[], target: Target, withTwoBits = target.kind !== 'gguf'): number =>
  sum(
    units.map(
      (unit) =>
        smallest(formsOf(unit, target, withTwoBits).map((form) => ({ bytes: bytesIn(form, unit, target) }))).bytes,
    ),
  );

export const warningFor = (measurement: Measurement): string[] =>
  lossOf(measurement) > DAMAGING_KL
    ? [`Warning: a KL of ${klOf(measurement)} means a badly damaged model; give it more bits.`]
    : [];

/** `budget` is at least `leastBytes`. `check` is the float pass over the other text. */
export async function chooseRecipe(
  units: readonly Unit[],
  budget: number,
  check: Baseline,
  evidence: Evidence,
): Promise<RecipeResult> {
  const { trials, calibration, target, activations } = evidence;
  const predict = await predictLosses(units, evidence);
  trials.onProgress?.({ name: 'choosing', done: 0, total: 1 });
  const withTwoBits = leastBytes(units, target, false) > budget;
  const options = units.map((unit, index) =>
    formsOf(unit, target, withTwoBits).map((form) => ({
      form,
      bytes: bytesIn(form, unit, target),
      loss: predict(index, form),
    })),
  );
  const mix: Choice = { name: 'mix', forms: allocate(options, budget).map(({ form }) => form) };

  const predicted = ({ forms }: Choice) => sum(forms.map((form, index) => predict(index, form)));
  const uniform = uniformChoices(units, target);
  const fitting = uniform
    .filter(({ forms }) => sum(forms.map((form, index) => bytesIn(form, units[index], target))) <= budget)
    .sort((a, b) => predicted(a) - predicted(b));
  const rivals = fitting.filter((choice, rank) => rank === 0 || predicted(choice) <= HOPELESS * predicted(mix));
  const choices = [...new Set([mix, ...uniform.filter(({ name }) => LANDMARKS.includes(name)), ...rivals])];
  const asRecipe = (forms: Form[]) => recipeOf(units, forms, target, calibration);
  const measured = await trials.measureVariants(
    check,
    choices.map(({ name, forms }) => [name, { quantize: asRecipe(forms), activations }]),
  );

  const [mixed, ...others] = measured;
  const rival = others
    .filter((_, i) => fitting.includes(choices[i + 1]))
    .sort((a, b) => lossOf(a) - lossOf(b))
    .at(0);
  const winner = rival && lossOf(rival) < lossOf(mixed) ? rival : mixed;
  const { forms } = choices[measured.indexOf(winner)];
  const verdict = !rival
    ? `No uniform choice fits. On the check text, the mix has a KL of ${klOf(mixed)}.`
    : winner === mixed
      ? `On the check text, the mix has a KL of ${klOf(mixed)}, against ${klOf(rival)} for the best uniform choice that fits (${rival.name}).`
      : `On the check text, the mix (KL ${klOf(mixed)}) is worse than ${rival.name} (KL ${klOf(rival)}), which also fits, so the recipe takes that.`;
  return {
    recipe: { ...asRecipe(forms), notes: { budgetBytes: budget } },
    comparison: [check.measurement, { ...winner, name: 'recipe' }, ...others, ...(winner === mixed ? [] : [mixed])],
    summary: [verdict, `Its matrices: ${describeForms(forms)}.`, ...warningFor(winner)].join(' '),
  };
}
