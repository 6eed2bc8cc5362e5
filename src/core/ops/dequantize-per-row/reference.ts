import { checkOptions } from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import type { IgnoresOut, Numbers } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';
import type { RowParameters } from '../qparams/reference.js';
import { mapRows } from '../quantize-per-row/reference.js';

export function dequantizePerRow(codes: Numbers, p: RowParameters, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const { values, shape } = mapRows('codes', codes, p, (code, scale, zeroPoint) => (code - zeroPoint) * scale);
  const shifts = mapRows('codes', codes, p, (_, scale, zeroPoint) => Math.abs(zeroPoint * scale)).values;
  const outputs = new Outputs(shape);
  // The scale, the product and the difference each round once; a scale that underflows is multiplied by a code.
  values.forEach((value, i) => outputs.set(i, value, Math.abs(value), 3 * (Math.abs(value) + shifts[i]), 0, 256));
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [codes: Int8Array | Uint8Array, p: { scales: Float32Array; zeroPoints: Int32Array }];

export const mistakes: Mistakes<Args> = {
  'ignored zero points': (codes, p) => dequantizePerRow(codes, { ...p, zeroPoints: p.zeroPoints.map(() => 0) }),
  'codes are read with the wrong signedness': (codes, p) =>
    dequantizePerRow(codes instanceof Int8Array ? new Uint8Array(codes) : new Int8Array(codes), p),
};
