export const POOLINGS = ['mean', 'cls', 'last', 'max'] as const;
export type Pooling = (typeof POOLINGS)[number];

/** As in PyTorch's normalize, which leaves a zero vector zero. */
const LEAST_NORM = 1e-12;

/** One vector from a text's [tokens, width] rows, summed in order in f64. With no tokens it is zero. */
export function pool(rows: Float32Array, width: number, pooling: Pooling, normalize: boolean): Float32Array {
  const vector = new Float64Array(width);
  const tokens = rows.length / width;
  vector.set(pooling === 'last' ? rows.subarray(-width) : rows.subarray(0, width));
  for (let at = width; pooling === 'mean' && at < rows.length; at += width) {
    for (let i = 0; i < width; i++) vector[i] += rows[at + i];
  }
  for (let at = width; pooling === 'max' && at < rows.length; at += width) {
    for (let i = 0; i < width; i++) vector[i] = Math.max(vector[i], rows[at + i]);
  }
  const count = pooling === 'mean' ? Math.max(tokens, 1) : 1;
  let squares = 0;
  for (let i = 0; i < width; i++) squares += (vector[i] /= count) * vector[i];
  const norm = normalize ? Math.max(Math.sqrt(squares), LEAST_NORM) : 1;
  const result = new Float32Array(width);
  for (let i = 0; i < width; i++) result[i] = vector[i] / norm;
  return result;
}
