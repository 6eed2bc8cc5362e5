import { checkChoice, checkObject, checkOptions } from '../common/arguments.js';
import { BIT_WIDTHS, type Bits } from '../formats/block-quantized.js';
import { checkQuantizeOptions, type QuantizeRule } from './quantize.js';
import type { WeightInfo } from './weights.js';

/** Bit widths for a model's matrices, as plain JSON. */
export interface Recipe {
  format: 'nibblekit-recipe';
  version: 1;
  blockSize?: number | 'channel';
  symmetric?: boolean;
  /** By weight name ("layers.3.q") or, for those not named, by group ("q"). 32 is float. */
  bits: Record<string, Bits | 32>;
  /** Anything about the recipe's origin. Loading ignores it. */
  notes?: unknown;
}

export const isRecipe = (value: object): value is Recipe => 'format' in value || 'version' in value;

export function checkRecipe(recipe: Recipe): Recipe {
  checkObject('recipe', recipe);
  checkChoice('recipe.format', recipe.format, ['nibblekit-recipe']);
  checkChoice('recipe.version', recipe.version, [1]);
  const keys = ['format', 'version', 'blockSize', 'symmetric', 'bits', 'notes'] as const;
  const { blockSize, symmetric, bits } = checkOptions(recipe, keys, 'recipe');
  checkQuantizeOptions('recipe', { blockSize, symmetric });
  checkObject('recipe.bits', bits);
  for (const name in bits) checkChoice(`recipe.bits["${name}"]`, bits[name], [...BIT_WIDTHS, 32]);
  return recipe;
}

/** A recipe must cover `matrices` exactly, so that one made for another model is not half applied. */
export function recipeRule({ bits, blockSize, symmetric }: Recipe, matrices: readonly WeightInfo[]): QuantizeRule {
  const known = new Set(matrices.flatMap(({ name, group }) => [name, group]));
  const stray = Object.keys(bits).find((key) => !known.has(key));
  if (stray !== undefined) throw new RangeError(`the recipe names ${stray}, which is no matrix of this model`);
  return ({ name, group }) => {
    const width = bits[name] ?? bits[group];
    if (width === undefined) throw new RangeError(`the recipe gives no bits for ${name}, nor for its group`);
    return width === 32 ? undefined : { bits: width, blockSize, symmetric };
  };
}
