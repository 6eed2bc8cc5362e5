// The `quantize` option in any of its three forms.
import { checkObject } from '../common/arguments.js';
import { checkQuantizeOptions, type QuantizeOptions, type QuantizeRule } from './quantize.js';
import { checkRecipe, isRecipe, type Recipe, recipeRule } from './recipe.js';
import type { WeightInfo } from './weights.js';

export type QuantizeSetting = QuantizeOptions | QuantizeRule | Recipe | undefined;

export function checkQuantizeSetting(quantize: QuantizeSetting): void {
  if (quantize === undefined || typeof quantize === 'function') return;
  checkObject('quantize', quantize);
  if (isRecipe(quantize)) checkRecipe(quantize);
  else checkQuantizeOptions('quantize', quantize);
}

export function ruleOf(quantize: QuantizeSetting, matrices: readonly WeightInfo[]): QuantizeRule {
  if (typeof quantize === 'function') return quantize;
  return quantize && isRecipe(quantize) ? recipeRule(quantize, matrices) : () => quantize;
}
