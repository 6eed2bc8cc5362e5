// Chooses bits for each matrix within a size, from the KL that each causes alone at one width. KL is taken to add up over
// matrices, and to go with the square of the quantization step.
import { type Bits, packedByteLength } from '../index.js';
import type { QuantizeOptions, WeightInfo } from '../llm/index.js';
import { quantizationOf } from '../llm/quantize.js';

/** Matrices that are stored as one, as tied embeddings are, and so take the same bits. */
export interface Unit {
  weights: WeightInfo[];
  meanKL: number;
}

export function bytesAt({ weights: [weight] }: Pick<Unit, 'weights'>, bits: Bits, options: QuantizeOptions): number {
  const { blockSize, symmetric } = quantizationOf(weight, () => options)!;
  return packedByteLength({
    rows: weight.rows,
    cols: weight.cols,
    bits,
    blockSize,
    zeroPoints: symmetric ? undefined : 'packed',
  });
}

const squaredStep = (bits: Bits): number => (2 ** bits - 1) ** -2;

export function allocateBits(units: readonly Unit[], budget: number, options: QuantizeOptions): Bits[] {
  const totalAt = (bits: Bits) => units.reduce((sum, unit) => sum + bytesAt(unit, bits, options), 0);
  // The square law flatters 2 bits, so only a budget too small for 4 gets any.
  const least = totalAt(4) <= budget ? 4 : 2;
  const chosen = units.map((): Bits => least);
  for (let left = budget - totalAt(least); ;) {
    const upgrades = units.flatMap((unit, index) => {
      const [from, to] = [chosen[index], (2 * chosen[index]) as Bits];
      const cost = from === 8 ? Infinity : bytesAt(unit, to, options) - bytesAt(unit, from, options);
      return cost <= left
        ? [{ index, to, cost, gain: (unit.meanKL * (squaredStep(from) - squaredStep(to))) / cost }]
        : [];
    });
    if (upgrades.length === 0) return chosen;
    const best = upgrades.reduce((a, b) => (b.gain > a.gain ? b : a));
    chosen[best.index] = best.to;
    left -= best.cost;
  }
}
