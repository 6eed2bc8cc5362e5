// What quantizers' references and their sample inputs must agree on.

export const EXECUTORCH_SMALLEST_SCALE = Math.fround(6.1e-5);

/** NaN for both ends if any value is. */
export const rangeWithZero = (values: Float64Array): [number, number] => [
  values.reduce((lo, value) => Math.min(lo, value), 0),
  values.reduce((hi, value) => Math.max(hi, value), 0),
];
