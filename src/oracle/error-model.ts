// What single steps may lose, in unit roundoffs. The functions get WGSL's allowances; one ULP is two unit roundoffs.

export const DIVISION_ERROR = 5;
export const INVERSE_SQRT_ERROR = 4;

/** The relative error of exp(x). */
export const expError = (x: number): number => 6 + 4 * Math.abs(x);

/**
 * Bounds the total of `count` independent rounding errors of one unit each. Such an error has a standard deviation of
 * about 0.42 units, so this is seven deviations.
 */
export const independentErrors = (count: number): number => 3 * Math.sqrt(count);

/** A float64 sum that also learns how much a shorter float can lose on the same terms. */
export class Sum {
  value = 0;
  magnitude = 0;
  private squares = 0;
  private peak = 0;
  private terms = 0;

  add(term: number): this {
    // Adding zero rounds nothing.
    if (term === 0) return this;
    this.value += term;
    this.magnitude += Math.abs(term);
    this.squares += term * term;
    if (Math.abs(this.value) > this.peak) this.peak = Math.abs(this.value);
    this.terms++;
    return this;
  }

  static of(terms: Float64Array): Sum {
    const sum = new Sum();
    for (let i = 0; i < terms.length; i++) sum.add(terms[i]);
    return sum;
  }

  static ofProducts(a: Float64Array, b: Float64Array): Sum {
    const sum = new Sum();
    for (let i = 0; i < a.length; i++) sum.add(a[i] * b[i]);
    return sum;
  }

  /** The size of a partial sum, in any order that ignores the values: their drift plus a random walk. */
  get reach(): number {
    return Math.min(this.magnitude, this.peak + Math.sqrt(this.squares));
  }

  /**
   * Each addition errs by at most one unit of its partial sum. Errors can all push one way as far as the terms do, so
   * that share counts in full and the rest as independent. For terms of one sign this is the textbook worst case.
   */
  get error(): number {
    if (this.magnitude === 0) return 0;
    const aligned = (this.terms * this.peak) / this.magnitude;
    return Math.min(this.terms - 1, aligned + independentErrors(this.terms)) * this.reach;
  }
}
