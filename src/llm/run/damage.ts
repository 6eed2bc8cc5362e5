import { isMatrix, slabsOf, type Weight } from '../weights.js';
import type { Network } from './network.js';

function isDamaged({ nk }: Network, weight: Weight): boolean {
  for (const values of isMatrix(weight) ? slabsOf(nk, weight.handle) : [weight.handle.data]) {
    for (let i = 0; i < values.length; i++) if (!Number.isFinite(values[i])) return true;
  }
  return false;
}

/**
 * The error for a result that is not finite. The weights are searched only now: a search at every load would slow it, and
 * would refuse a model whose damage is in rows that it never uses.
 */
export function nonFiniteError(network: Network, result: string): Error {
  const damaged = network.weights.find((weight) => isDamaged(network, weight));
  const cause = damaged
    ? `its weight ${damaged.name} holds a NaN or an infinity, so the file is damaged; download or convert it again`
    : 'its weights are finite, but so large that a value overflowed; the file may be damaged';
  return new Error(`${network.label} gave ${result} that are NaN or infinite: ${cause}`);
}
