import { checkChoice, checkObject, checkOptions, outOfRange } from '../common/arguments.js';
import { BIT_WIDTHS, type Bits } from '../encodings/block-quantized.js';
import { QUANTIZER_TYPES, type QuantizerType } from '../encodings/ggml-encodings.js';
import { decodeImportance, isEncodedImportance } from './importance.js';
import { checkBlockOptions, type QuantizeRule } from './quantize.js';
import type { WeightInfo } from './weights.js';

/**
 * How to quantize each matrix of a model, as plain JSON. `types` and `bits` go by weight name ("layers.3.q") or, for
 * weights that neither names, by group ("q").
 */
export interface Recipe {
  format: 'nibblekit-recipe';
  /** Version 1 has no `types` and no `importance`, and always has `bits`. */
  version: 1 | 2;
  types?: Record<string, QuantizerType>;
  /** By weight name, for those in `types`: a byte b for each column, in base64, whose importance is 2^(-b / 8). */
  importance?: Record<string, string>;
  /** For `quantizeBlocks`, with `blockSize` and `symmetric`. 32 leaves a matrix as the file has it. */
  bits: Record<string, Bits | 32>;
  blockSize?: number | 'channel';
  symmetric?: boolean;
  /** Anything about the recipe's origin. Loading ignores it. */
  notes?: unknown;
}

const VERSION_1_KEYS = ['format', 'version', 'blockSize', 'symmetric', 'bits', 'notes'] as const;

export const isRecipe = (value: object): value is Recipe => 'format' in value || 'version' in value;

export function checkRecipe(recipe: Recipe): Recipe {
  checkObject('recipe', recipe);
  checkChoice('recipe.format', recipe.format, ['nibblekit-recipe']);
  const isFirst = checkChoice('recipe.version', recipe.version, [1, 2]) === 1;
  checkOptions(recipe, isFirst ? VERSION_1_KEYS : [...VERSION_1_KEYS, 'types', 'importance'], 'recipe');
  const { bits = isFirst ? recipe.bits : {}, types = {}, importance = {} } = recipe;
  checkBlockOptions('recipe', { blockSize: recipe.blockSize, symmetric: recipe.symmetric });
  for (const [key, table] of Object.entries({ bits, types, importance })) checkObject(`recipe.${key}`, table);
  for (const name in bits) checkChoice(`recipe.bits["${name}"]`, bits[name], [...BIT_WIDTHS, 32]);
  for (const name in types) {
    checkChoice(`recipe.types["${name}"]`, types[name], QUANTIZER_TYPES);
    if (Object.hasOwn(bits, name)) throw new RangeError(`the recipe gives ${name} both a type and bits`);
  }
  for (const name in importance) {
    if (!isEncodedImportance(importance[name]))
      throw outOfRange(`recipe.importance["${name}"]`, 'base64', importance[name]);
  }
  return recipe;
}

/** A recipe must cover `matrices` exactly, so that one made for another model is not half applied. */
export function recipeRule(recipe: Recipe, matrices: readonly WeightInfo[]): QuantizeRule {
  const { bits = {}, types = {}, importance = {}, blockSize, symmetric } = recipe;
  const names = new Set(matrices.map(({ name }) => name));
  const groups = new Set<string>(matrices.map(({ group }) => group));
  const stray =
    Object.keys({ ...bits, ...types }).find((key) => !names.has(key) && !groups.has(key)) ??
    Object.keys(importance).find((key) => !names.has(key));
  if (stray !== undefined) throw new RangeError(`the recipe names ${stray}, which is no matrix of this model`);
  return ({ name, group }) => {
    const choice = types[name] ?? bits[name] ?? types[group] ?? bits[group];
    if (choice === undefined) {
      const missing = recipe.version === 1 ? 'bits' : 'type or bits';
      throw new RangeError(`the recipe gives no ${missing} for ${name}, nor for its group`);
    }
    if (typeof choice === 'number') return choice === 32 ? undefined : { bits: choice, blockSize, symmetric };
    return { ggmlType: choice, importance: name in importance ? decodeImportance(importance[name]) : undefined };
  };
}
