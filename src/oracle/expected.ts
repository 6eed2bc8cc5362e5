/** Each output's first-order error, in units that `compare` multiplies by the precision's own constants. */
export interface ErrorModel {
  /** Unit roundoffs of the working precision: operands, products, functions and the result. */
  rounding: Float64Array;
  /** Unit roundoffs of the accumulator. */
  summation: Float64Array;
  /** Times the most that one underflow loses. */
  underflow: Float64Array;
}

export interface Expected {
  values: Float64Array;
  /** Each output's sum of absolute terms. */
  magnitude: Float64Array;
  shape: number[];
  /** Without it, `compare` takes the worst case of a sum of `terms` products. */
  errorModel?: ErrorModel;
  /** The most terms in one output. The default is 1. */
  terms?: number;
  /** The operation has one right answer, as integer codes and conversions have. */
  exact?: boolean;
  /** How to read an output that comes as a Uint16Array. The default is the precision, or 'f16' for 'f32'. */
  halfType?: 'f16' | 'bf16';
}

export const countOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

export const exactly = (values: Float64Array, shape: number[]): Expected => ({
  values,
  magnitude: values.map(Math.abs),
  shape,
  exact: true,
});

/** Fills an Expected, output by output. */
export class Outputs {
  readonly expected: Expected & { errorModel: ErrorModel };

  constructor(shape: number[], terms = 1) {
    const array = () => new Float64Array(countOf(shape));
    const errorModel = { rounding: array(), summation: array(), underflow: array() };
    this.expected = { values: array(), magnitude: array(), shape, terms, errorModel };
  }

  set(at: number, value: number, magnitude: number, rounding: number, summation = 0, underflow = 1): void {
    const { errorModel } = this.expected;
    this.expected.values[at] = value;
    this.expected.magnitude[at] = magnitude;
    errorModel.rounding[at] = rounding;
    errorModel.summation[at] = summation;
    errorModel.underflow[at] = underflow;
  }
}
