// What a recipe decides on: each stored matrix, and the forms that it can take.
import { roundUp } from '../../common/multiples.js';
import { BIT_WIDTHS, type Bits } from '../../encodings/block-quantized.js';
import { encodedRowBytes, QUANTIZER_TYPES, type QuantizerType } from '../../encodings/ggml-encodings.js';
import type { Recipe, WeightInfo } from '../../llm/index.js';
import {
  type BlockOptions,
  fittingType,
  type Quantization,
  quantizationOf,
  quantizedByteLength,
} from '../../llm/quantize.js';
import type { Calibration } from '../calibration.js';
import type { Trials } from '../trials.js';

/** A ggml type, or bits as in a recipe, where 32 is float. */
export type Form = QuantizerType | Bits | 32;

/** Weights that must take one form: tied embeddings, or the parts of a fused tensor. */
export interface Unit {
  weights: WeightInfo[];
  /** Those that take room. Of tied weights, that is one. */
  stored: WeightInfo[];
}

/** What the recipe is for. */
export interface Target {
  /** A GGUF file counts its own bytes, and holds as F16 what no ggml type can. `loadModel` quantizes that in blocks. */
  kind: 'gguf' | 'memory' | 'blocks in memory';
  blocks: Omit<BlockOptions, 'bits'>;
  /** Where set, each unit's bytes are padded to a multiple of it. */
  alignment?: number;
}

export const FLOAT = 32;

export const nameOf = (form: Form): string =>
  typeof form === 'string' ? form : form === FLOAT ? 'float' : `int${form}`;

/** `storeOf` gives the same value for weights that are stored as one. */
export function unitsOf({ matrices, handles }: Trials, storeOf: (name: string) => unknown): Unit[] {
  const stores = [...new Set(matrices.map(({ name }) => storeOf(name)))];
  return stores.map((store) => {
    const weights = matrices.filter(({ name }) => storeOf(name) === store);
    return { weights, stored: [...new Map(weights.map((weight) => [handles.get(weight.name), weight])).values()] };
  });
}

export const countWeights = (units: readonly Unit[]): number =>
  units.flatMap(({ stored }) => stored).reduce((sum, { rows, cols }) => sum + rows * cols, 0);

export function quantizationIn(
  form: Form,
  weight: WeightInfo,
  { blocks }: Target,
  importance?: Float32Array,
): Quantization | undefined {
  if (form === FLOAT) return undefined;
  return quantizationOf(weight, () =>
    typeof form === 'string' ? { ggmlType: form, importance } : { bits: form, ...blocks },
  );
}

export function bytesIn(form: Form, { stored }: Unit, target: Target): number {
  const sizes = stored.map((weight) => {
    const { rows, cols } = weight;
    if (target.kind !== 'gguf') return quantizedByteLength(rows, cols, quantizationIn(form, weight, target)!);
    return rows * (typeof form === 'string' ? encodedRowBytes(form, cols) : 2 * cols);
  });
  return roundUp(
    sizes.reduce((a, b) => a + b),
    target.alignment ?? 1,
  );
}

/** The form that a unit takes when `wanted` is asked of every matrix. */
export function nearestForm(wanted: QuantizerType, { stored: [{ cols }] }: Unit, { kind }: Target): Form {
  return fittingType(wanted, cols) ?? (kind === 'gguf' ? FLOAT : /[2-4]/.test(wanted) ? 4 : 8);
}

/** The forms that a mix may give a unit. 2-bit blocks lose so much that they are for budgets that nothing else meets. */
export function formsOf(unit: Unit, target: Target, withTwoBits: boolean): Form[] {
  const forms =
    target.kind === 'blocks in memory'
      ? BIT_WIDTHS.slice(1)
      : QUANTIZER_TYPES.map((type) => nearestForm(type, unit, target));
  return [...new Set<Form>(withTwoBits ? [2, ...forms] : forms)];
}

/** `forms` has one for each unit. */
export function recipeOf(
  units: readonly Unit[],
  forms: readonly Form[],
  { blocks }: Target,
  { encoded }: Pick<Calibration, 'encoded'>,
): Recipe {
  const bits: Recipe['bits'] = {};
  const types: Record<string, QuantizerType> = {};
  const importance: Record<string, string> = {};
  forms.forEach((form, index) => {
    for (const { name } of units[index].weights) {
      if (typeof form === 'number') bits[name] = form;
      else types[name] = form;
      if (typeof form === 'string' && name in encoded) importance[name] = encoded[name];
    }
  });
  return { format: 'nibblekit-recipe', version: 2, types, bits, ...blocks, importance };
}

/** As in "150 at Q5_0, 61 at Q8_0", the commonest first. */
export function describeForms(forms: readonly Form[]): string {
  return [...new Set(forms)]
    .map((form) => ({ form, count: forms.filter((other) => other === form).length }))
    .sort((a, b) => b.count - a.count)
    .map(({ form, count }) => `${count} at ${nameOf(form)}`)
    .join(', ');
}
