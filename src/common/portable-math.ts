// Math.log and Math.exp differ between engines in their last bits. These use only arithmetic that IEEE 754 fixes.

/** For a positive finite x. */
export function log(x: number): number {
  let exponent = 0;
  for (; x > Math.SQRT2; exponent++) x /= 2;
  for (; x < Math.SQRT1_2; exponent--) x *= 2;
  const ratio = (x - 1) / (x + 1);
  let series = 0;
  for (let power = 23; power > 0; power -= 2) series = series * ratio * ratio + 1 / power;
  return exponent * Math.LN2 + 2 * ratio * series;
}

/** For a finite x. */
export function exp(x: number): number {
  let exponent = Math.round(x / Math.LN2);
  const rest = x - exponent * Math.LN2;
  let result = 1;
  for (let power = 14; power > 0; power--) result = 1 + (result * rest) / power;
  for (; exponent > 0; exponent--) result *= 2;
  for (; exponent < 0; exponent++) result /= 2;
  return result;
}
