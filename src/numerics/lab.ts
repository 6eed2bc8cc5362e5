import { checkChoice, checkNoOptions, checkObject, checkOptions, wrongType } from '../common/arguments.js';
import type { Activations } from '../core/index.js';
import { SOURCE_OPTION_KEYS, type SourceOptions, sourceOptionsOf } from '../sources/source-options.js';
import type { ModelConfig, ModelSource, QuantizeOptions, WeightGroup, WeightInfo } from '../llm/index.js';
import { checkBlockOptions, checkQuantizeOptions } from '../llm/quantize.js';
import { WEIGHT_GROUPS } from '../llm/weights.js';
import { CALIBRATION_TEXT } from './calibration-text.js';
import { calibrate, type Calibration } from './calibration.js';
import { borrowing, checkComparable, loadFile, matricesOf, scoreFile, typeOf } from './compare.js';
import { type Headroom, headroomOf } from './headroom.js';
import { type Budget, budgetBytes } from './recipe/budget.js';
import { chooseRecipe, leastBytes, type RecipeResult } from './recipe/choose.js';
import { DEFAULT_PROBE_TOKENS } from './recipe/losses.js';
import { type Target, unitsOf } from './recipe/units.js';
import { type Setup, setupOf } from './setup.js';
import { CHECKING_TEXT } from './texts.js';
import { checkText, type TextOptions, tokensOf, tokensThroughout } from './tokens.js';
import type { Baseline, Measurement, Trials } from './trials.js';
import { checkActivations, type Variant } from './variant.js';

type Group = WeightGroup | 'all';

export interface SensitivityOptions extends Omit<QuantizeOptions, 'importance'> {
  /** 'group', the default, quantizes a group in all layers at once. 'layer' quantizes one matrix at a time. */
  by?: 'group' | 'layer';
  /** The default is every group. */
  groups?: Group[];
  /** The default is 'f32'. */
  activations?: Activations;
}

export interface Sensitivity extends Measurement {
  group: Group;
  layer?: number;
}

/** With `blockSize` or `symmetric`, the recipe chooses among blocks of 2, 4 and 8 bits in place of ggml's types. */
export interface RecipeOptions
  extends Pick<SensitivityOptions, 'blockSize' | 'symmetric' | 'activations'>, TextOptions {
  /** The most that the matrices may take in memory, scales and zero points included. */
  budget: Budget;
}

export interface CompareOptions extends Pick<SensitivityOptions, 'groups' | 'activations'>, SourceOptions {
  /** Which of the file's matrices to try in the float model: each group, each one alone (the default), both or none. */
  by?: ('group' | 'layer')[];
}

/** A file against the float model, and what each of its parts loses alone, the most harmful first. */
export interface FileScore extends Measurement {
  byGroup?: Sensitivity[];
  byLayer?: (Sensitivity & { type: string })[];
}

interface LabText extends TextOptions {
  maxTokens: number;
  calibrationTokens: number;
}

const GROUPS = [...WEIGHT_GROUPS, 'all'] as const;
const PARTS = ['group', 'layer'] as const;

function checkList<Item extends string>(
  name: string,
  itemName: string,
  list: unknown,
  choices: readonly Item[],
): Item[] {
  if (!Array.isArray(list)) throw wrongType(name, 'an array', list);
  return [...new Set(list.map((item) => checkChoice(itemName, item, choices)))];
}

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
  readonly #text: LabText;
  readonly #dispose: () => void;

  /** @internal */
  constructor(trials: Trials, baseline: Baseline, text: LabText, dispose: () => void) {
    this.config = trials.model.config;
    this.ids = baseline.logits.ids;
    this.float = baseline.measurement;
    this.headroom = headroomOf(baseline.peaks);
    this.#trials = trials;
    this.#baseline = baseline;
    this.#text = text;
    this.#dispose = dispose;
  }

  /** Each named variant against the float model. All are checked before any runs. */
  async measure(variants: Record<string, Variant>, options?: never): Promise<Measurement[]> {
    checkNoOptions('measure', options);
    checkObject('variants', variants);
    return this.#trials.measureVariants(this.#baseline, Object.entries(variants));
  }

  /** The most harmful first. A `ggmlType` is quantized with the importances of the lab's text. */
  async sensitivity(options: SensitivityOptions = {}): Promise<Sensitivity[]> {
    const keys = ['by', 'groups', 'bits', 'blockSize', 'symmetric', 'ggmlType', 'activations'] as const;
    const { by = 'group', groups = GROUPS, activations = 'f32', ...rest } = checkOptions(options, keys);
    const quantize = checkQuantizeOptions('options', rest);
    const chosen = checkList('groups', 'a group', groups, GROUPS);
    checkChoice('by', by, PARTS);
    checkActivations(activations);
    const { importance } = 'ggmlType' in quantize ? await this.#calibrate() : { importance: undefined };
    return this.#rank(by, chosen, (weights) => {
      const rule = ({ name }: WeightInfo) =>
        weights.some((weight) => weight.name === name) ? { ...quantize, importance: importance?.[name] } : undefined;
      return setupOf({ activations, quantize: rule }, this.#trials.matrices);
    });
  }

  /** Chooses each matrix's type within a budget, and measures the result on `text`, `ids` or a second built-in text. */
  async recipe(options: RecipeOptions): Promise<RecipeResult> {
    const keys = ['budget', 'text', 'ids', 'blockSize', 'symmetric', 'activations'] as const;
    const { budget, text, ids, activations = 'f32', ...rest } = checkOptions(options, keys);
    const { blockSize, symmetric } = checkBlockOptions('options', rest);
    checkText({ text, ids });
    checkActivations(activations);
    const trials = this.#trials;
    const { maxTokens } = this.#text;
    const otherIds = tokensOf(trials.model, { text, ids }, CHECKING_TEXT, maxTokens);
    const kind = (rest.blockSize ?? rest.symmetric) === undefined ? 'memory' : 'blocks in memory';
    const target: Target = { kind, blocks: { blockSize, symmetric } };
    const units = unitsOf(trials, (name) => trials.handles.get(name));
    const [bytes, least] = [budgetBytes(budget, units), leastBytes(units, target)];
    if (bytes < least)
      throw new RangeError(`the budget is ${bytes} bytes, and this model needs ${least} even at 2 bits`);

    const calibration = await this.#calibrate();
    const probeTokens = Math.min(maxTokens, DEFAULT_PROBE_TOKENS);
    const evidence = { trials, calibration, target, activations, probeTokens };
    return chooseRecipe(units, bytes, await trials.runFloat(otherIds), evidence);
  }

  /** Scores a quantized form of the lab's model, from any source that `loadModel` takes. */
  async compare(source: ModelSource, options: CompareOptions = {}): Promise<FileScore> {
    const {
      by = ['layer'],
      groups = GROUPS,
      activations = 'f32',
    } = checkOptions(options, ['by', 'groups', 'activations', ...SOURCE_OPTION_KEYS]);
    const [parts, chosen] = [checkList('by', 'a part', by, PARTS), checkList('groups', 'a group', groups, GROUPS)];
    const { model, onProgress, runner } = this.#trials;
    const { signal = runner.signal } = options;
    const settings = {
      ...sourceOptionsOf(options),
      kernels: model.kernels,
      activations: checkActivations(activations),
      onProgress,
      signal,
    };
    await checkComparable(source, this.config, this.ids.length, settings);
    const file = await loadFile(source, this.ids.length, settings);
    try {
      const name = typeof source === 'string' ? source : 'file';
      const { measurement, fingerprint } = await scoreFile(file, name, this.#baseline, signal);
      const borrow = (weights: WeightInfo[]) => borrowing(file, fingerprint, this.config, weights, activations);
      const score: FileScore = measurement;
      if (parts.includes('group')) score.byGroup = await this.#rank('group', chosen, borrow);
      if (parts.includes('layer')) {
        const matrices = matricesOf(file);
        const rows = await this.#rank('layer', chosen, borrow);
        score.byLayer = rows.map((row) => ({ ...row, type: typeOf(matrices.get(row.name)!) }));
      }
      return score;
    } finally {
      file.dispose();
    }
  }

  /** Frees the model, and the kernels unless the caller supplied them. */
  dispose(): void {
    this.#dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #calibrate(): Promise<Calibration> {
    const { calibrationTokens } = this.#text;
    const tokens = tokensThroughout(this.#trials.model, this.#text, CALIBRATION_TEXT, calibrationTokens);
    return calibrate(this.#trials, this.#baseline, tokens, calibrationTokens);
  }

  /** Changes each of the groups, or each of their matrices, alone. */
  async #rank(
    by: 'group' | 'layer',
    groups: Group[],
    change: (weights: WeightInfo[]) => Setup,
  ): Promise<Sensitivity[]> {
    const within = (chosen: Group[]) =>
      this.#trials.matrices.filter(({ group }) => chosen.includes(group) || chosen.includes('all'));
    const parts =
      by === 'group'
        ? groups.map((group) => ({ name: group, group, layer: undefined, weights: within([group]) }))
        : within(groups).map((weight) => ({ ...weight, weights: [weight] }));
    const measured = await this.#trials.measure(
      this.#baseline,
      parts.map(({ name, weights }) => [name, change(weights)]),
    );
    return parts
      .map(({ group, layer }, index) => ({ ...measured[index], group, layer }))
      .sort((a, b) => (b.meanKL ?? Infinity) - (a.meanKL ?? Infinity));
  }
}
