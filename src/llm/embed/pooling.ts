/** 'pooler' is the first token through an encoder's own dense layer and tanh. */
export const POOLINGS = ['mean', 'cls', 'last', 'max', 'mean_sqrt_len_tokens', 'weightedmean', 'pooler'] as const;
export type Pooling = (typeof POOLINGS)[number];

/** As in PyTorch's normalize, which leaves a zero vector zero. */
const LEAST_NORM = 1e-12;

/**
 * One vector from a text's [tokens, width] rows, less the first `skipped`, summed in order in f64. With no tokens it is
 * zero. For 'pooler' it is the row that goes into the pooler.
 */
export function pool(all: Float32Array, width: number, pooling: Pooling, skipped: number): Float64Array {
  const rows = pooling === 'pooler' ? all : all.subarray(skipped * width);
  const tokens = rows.length / width;
  const vector = new Float64Array(width);
  if (tokens === 0) return vector;
  if (pooling === 'cls' || pooling === 'pooler') return Float64Array.from(rows.subarray(0, width));
  if (pooling === 'last') return Float64Array.from(rows.subarray(-width));
  if (pooling === 'max') {
    vector.fill(-Infinity);
    for (let at = 0; at < rows.length; at += width) {
      for (let i = 0; i < width; i++) vector[i] = Math.max(vector[i], rows[at + i]);
    }
    return vector;
  }
  let total = 0;
  for (let token = 0; token < tokens; token++) {
    const weight = pooling === 'weightedmean' ? skipped + token + 1 : 1;
    for (let i = 0, at = token * width; i < width; i++) vector[i] += weight * rows[at + i];
    total += weight;
  }
  const divisor = pooling === 'mean_sqrt_len_tokens' ? Math.sqrt(total) : total;
  return vector.map((sum) => sum / divisor);
}

export function normalized(vector: Float64Array): Float64Array {
  const norm = Math.max(Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)), LEAST_NORM);
  return vector.map((value) => value / norm);
}
