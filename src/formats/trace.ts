// A trace is a safetensors file: "ids" (I32, [tokens]) and one F32 tensor [tokens, width] for each step. Its metadata
// has "format", "version", and as JSON the "steps" in the order in which they run.

export const TRACE_FORMAT = 'nibblekit-trace';
export const TRACE_VERSION = '1';
export const IDS = 'ids';

export interface TracedStep {
  /** As in "embedding" or "layers.3.q". */
  name: string;
  /** For each token, the `relativeError` that comes of rounding every step up to this one to f16. */
  halfErrors: number[];
  /** The same when quantized matrices also take int8 activations. Absent for a model that has none. */
  int8Errors?: number[];
  /** Set for a step whose columns are heads. */
  headDim?: number;
  /** Set for queries and keys, whose columns within a head are in another order in a GGUF file. */
  isRotary?: boolean;
}

/** |got − want| / |want|, by the Euclidean lengths of one token's values. A NaN counts as infinitely far. */
export function relativeError(got: ArrayLike<number>, want: ArrayLike<number>): number {
  let [difference, size] = [0, 0];
  for (let i = 0; i < want.length; i++) {
    difference += (got[i] - want[i]) ** 2;
    size += want[i] ** 2;
  }
  return Number.isNaN(difference) ? Infinity : Math.sqrt(difference / (size || 1));
}

/**
 * RoPE turns pairs: columns (2i, 2i + 1) of a head in llama.cpp's Llama, and (i, i + headDim / 2) in transformers.
 * Returns a copy of values in the first order, put in the second.
 */
export function toHalvesOrder(values: Float32Array, headDim: number): Float32Array {
  const half = headDim / 2;
  return values.map((_, at) => {
    const column = at % headDim;
    return values[at - column + (column < half ? 2 * column : 2 * (column - half) + 1)];
  });
}
