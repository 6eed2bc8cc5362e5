// Causal attention as the four operations that an export makes of it, so that the scores can be seen and rounded.
import type { AttentionOptions } from '../core/index.js';
import { dot, toHalf } from './half.js';
import type { Watch } from './watch.js';

/** Without `out` it only shows the watch the scores. */
export function attendStepwise(
  watch: Watch,
  accumulate: boolean,
  [q, k, v]: Float32Array[],
  { heads, kvHeads = heads, headDim, scale: exactScale = 1 / Math.sqrt(headDim), window = Infinity }: AttentionOptions,
  out?: Float32Array,
): void {
  const kvWidth = kvHeads * headDim;
  const [queries, keys] = [q.length / (heads * headDim), k.length / kvWidth];
  const scale = toHalf(exactScale);
  const seeSums = (operation: string, sums: Float32Array | Float64Array) =>
    accumulate ? watch.seeHalfSums(operation, sums) : watch.see(operation, sums);
  for (let row = 0; row < queries * heads; row++) {
    const end = Math.floor(row / heads) + 1 + keys - queries;
    const visible = Math.min(end, window);
    const kvAt = (end - visible) * kvWidth + Math.floor((row % heads) / (heads / kvHeads)) * headDim;
    const scores = new Float64Array(visible).map((_, key) =>
      dot(accumulate, q, row * headDim, k, key * kvWidth + kvAt, headDim),
    );
    seeSums('attention scores', scores);
    if (!out) continue;
    const scaled = scores.map((score) => toHalf(score * scale));
    const most = scaled.reduce((a, b) => Math.max(a, b));
    const powers = scaled.map((score) => Math.exp(score - most));
    const total = powers.reduce((a, b) => a + b);
    const shares = Float32Array.from(powers, (power) => toHalf(power / total));
    const mixed = new Float64Array(headDim).map((_, i) => dot(accumulate, shares, 0, v, kvAt + i, visible, kvWidth));
    seeSums('attention', mixed);
    out.set(mixed, row * headDim);
  }
}
