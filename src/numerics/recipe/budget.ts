import { checkOptions, checkPositive } from '../../common/arguments.js';
import { countWeights, type Unit } from './units.js';

export type Budget = { bytes: number } | { bitsPerWeight: number };

export function budgetBytes(budget: Budget, units: readonly Unit[]): number {
  const { bytes, bitsPerWeight } = checkOptions(budget as Record<string, number>, ['bytes', 'bitsPerWeight'], 'budget');
  if (bitsPerWeight === undefined) return checkPositive('budget.bytes', bytes);
  if (bytes !== undefined) throw new TypeError('budget must have bytes or bitsPerWeight, got both');
  return Math.floor((checkPositive('budget.bitsPerWeight', bitsPerWeight) * countWeights(units)) / 8);
}
