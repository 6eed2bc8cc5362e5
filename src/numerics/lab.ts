import {
  checkChoice,
  checkNoOptions,
  checkObject,
  checkOptions,
  checkPositive,
  wrongType,
} from '../common/arguments.js';
import type { Activations } from '../index.js';
import type { ModelConfig, QuantizeOptions, Recipe, WeightGroup, WeightInfo } from '../llm/index.js';
import { checkQuantizeOptions } from '../llm/quantize.js';
import { WEIGHT_GROUPS } from '../llm/weights.js';
import { allocateBits, bytesAt } from './allocate-bits.js';
import { type Headroom, headroomOf } from './headroom.js';
import type { Baseline } from './scores.js';
import { CHECKING_TEXT } from './texts.js';
import { checkText, type TextOptions, tokensOf } from './tokens.js';
import type { Measurement, Trials } from './trials.js';
import { planVariant, type Variant } from './variant.js';

export type OnProgress = (progress: { name: string; done: number; total: number }) => void;

export interface LayerOptions extends QuantizeOptions {
  /** The default is 'f32'. */
  activations?: Activations;
}

export interface SensitivityOptions extends LayerOptions {
  /** 'group', the default, quantizes a group in all layers at once. 'layer' quantizes one matrix at a time. */
  by?: 'group' | 'layer';
  /** The default is every group. */
  groups?: (WeightGroup | 'all')[];
}

export interface Sensitivity extends Measurement {
  group: WeightGroup | 'all';
  layer?: number;
}

export interface RecipeOptions extends Omit<LayerOptions, 'bits'>, TextOptions {
  /** The most that the matrices may take, scales and zero points included. */
  budget: { bytes: number } | { bitsPerWeight: number };
}

export interface RecipeResult {
  recipe: Recipe;
  /** On the other text: float, the recipe, uniform int4 and uniform int8. */
  comparison: Measurement[];
}

const GROUPS = [...WEIGHT_GROUPS, 'all'] as const;
const LAYER_KEYS = ['blockSize', 'symmetric', 'activations'] as const;

/** A float model and its pass over one text. Made by `openLab`. */
export class Lab {
  readonly config: Readonly<ModelConfig>;
  /** The tokens that every experiment is fed. */
  readonly ids: readonly number[];
  readonly float: Measurement;
  /** For each layer, and last for what is outside them. */
  readonly headroom: Headroom[];
  readonly #trials: Trials;
  readonly #baseline: Baseline;
  readonly #maxTokens: number;
  readonly #onProgress: OnProgress | undefined;
  readonly #dispose: () => void;
  /** A recipe starts from the same measurements as a sensitivity by layer. */
  readonly #sensitivities = new Map<string, Measurement>();

  /** @internal */
  constructor(
    trials: Trials,
    float: Awaited<ReturnType<Trials['runFloat']>>,
    maxTokens: number,
    onProgress: OnProgress | undefined,
    dispose: () => void,
  ) {
    this.config = trials.model.config;
    this.ids = float.baseline.ids;
    this.float = float.measurement;
    this.headroom = headroomOf(float.peaks);
    this.#trials = trials;
    this.#baseline = float.baseline;
    this.#maxTokens = maxTokens;
    this.#onProgress = onProgress;
    this.#dispose = dispose;
  }

  /** Each named variant against the float model. All are checked before any runs. */
  async measure(variants: Record<string, Variant>, options?: never): Promise<Measurement[]> {
    checkNoOptions('measure', options);
    return this.#measureAll(this.#baseline, variants);
  }

  /** The most harmful first. */
  async sensitivity(options: SensitivityOptions = {}): Promise<Sensitivity[]> {
    const {
      by = 'group',
      groups = GROUPS,
      activations = 'f32',
      ...rest
    } = checkOptions(options, ['by', 'groups', 'bits', ...LAYER_KEYS]);
    const quantize = checkQuantizeOptions('options', rest);
    if (!Array.isArray(groups)) throw wrongType('groups', 'an array', groups);
    const chosen = [...new Set(groups.map((group) => checkChoice('a group', group, GROUPS)))];
    const targets =
      checkChoice('by', by, ['group', 'layer']) === 'group'
        ? chosen.map((group) => ({ name: group, group, layer: undefined }))
        : this.#trials.rig.matrices.filter(({ group }) => chosen.includes(group) || chosen.includes('all'));

    const results: Sensitivity[] = [];
    for (const { name, group, layer } of targets) {
      this.#onProgress?.({ name, done: results.length, total: targets.length });
      const isTarget = (weight: WeightInfo) => name === 'all' || name === weight.name || name === weight.group;
      const key = JSON.stringify([name, quantize, activations]);
      const variant: Variant = { activations, quantize: (weight) => (isTarget(weight) ? quantize : undefined) };
      if (!this.#sensitivities.has(key))
        this.#sensitivities.set(key, await this.#trials.measure(this.#baseline, name, variant));
      results.push({ ...this.#sensitivities.get(key)!, group, layer });
    }
    return results.sort((a, b) => (b.meanKL ?? Infinity) - (a.meanKL ?? Infinity));
  }

  /** Chooses bits from each matrix's sensitivity to int4, and measures the mix on `text`, `ids` or a second built-in text. */
  async recipe(options: RecipeOptions): Promise<RecipeResult> {
    const { budget, text, ids, activations, ...rest } = checkOptions(options, ['budget', 'text', 'ids', ...LAYER_KEYS]);
    const { blockSize, symmetric } = checkQuantizeOptions('options', rest);
    checkText({ text, ids });
    const otherIds = tokensOf(this.#trials.model, { text, ids }, CHECKING_TEXT, this.#maxTokens);
    const stored = this.#storedMatrices();
    const bytes = budgetBytes(budget, stored);
    const least = stored.reduce((sum, weights) => sum + bytesAt({ weights }, 2, rest), 0);
    if (bytes < least)
      throw new RangeError(`the budget is ${bytes} bytes, and this model needs ${least} even at 2 bits`);

    const measured = new Map(
      (await this.sensitivity({ by: 'layer', activations, ...rest })).map((row) => [row.name, row.meanKL ?? Infinity]),
    );
    const units = stored.map((weights) => ({
      weights,
      meanKL: weights.reduce((sum, { name }) => sum + measured.get(name)!, 0),
    }));
    const chosen = allocateBits(units, bytes, rest);
    const bits = Object.fromEntries(
      stored.flatMap((weights, index) => weights.map(({ name }) => [name, chosen[index]])),
    );
    const recipe: Recipe = {
      format: 'nibblekit-recipe',
      version: 1,
      blockSize,
      symmetric,
      bits,
      notes: { budgetBytes: bytes },
    };

    const { baseline, measurement } = await this.#trials.runFloat(otherIds);
    const uniform = (width: 4 | 8): Variant => ({ quantize: { bits: width, blockSize, symmetric }, activations });
    const variants = {
      recipe: { quantize: recipe, activations },
      'uniform int4': uniform(4),
      'uniform int8': uniform(8),
    };
    return { recipe, comparison: [measurement, ...(await this.#measureAll(baseline, variants))] };
  }

  /** Frees the model, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  async #measureAll(baseline: Baseline, variants: Record<string, Variant>): Promise<Measurement[]> {
    checkObject('variants', variants);
    const entries = Object.entries(variants);
    for (const [, variant] of entries) planVariant(variant, this.#trials.rig.matrices);
    const results: Measurement[] = [];
    for (const [name, variant] of entries) {
      this.#onProgress?.({ name, done: results.length, total: entries.length });
      results.push(await this.#trials.measure(baseline, name, variant));
    }
    return results;
  }

  /** Tied embeddings are two weights and one stored matrix. */
  #storedMatrices(): WeightInfo[][] {
    const { rig } = this.#trials;
    const tied = rig.matrices.filter(({ layer }) => layer === undefined && rig.isTied());
    return [tied, ...rig.matrices.filter((weight) => !tied.includes(weight)).map((weight) => [weight])].filter(
      ({ length }) => length > 0,
    );
  }
}

function budgetBytes(budget: RecipeOptions['budget'], stored: WeightInfo[][]): number {
  const { bytes, bitsPerWeight } = checkOptions(budget as Record<string, number>, ['bytes', 'bitsPerWeight'], 'budget');
  if (bitsPerWeight === undefined) return checkPositive('budget.bytes', bytes);
  if (bytes !== undefined) throw new TypeError('budget must have bytes or bitsPerWeight, got both');
  const count = stored.reduce((sum, [{ rows, cols }]) => sum + rows * cols, 0);
  return Math.floor((checkPositive('budget.bitsPerWeight', bitsPerWeight) * count) / 8);
}
