import type { Floats } from '../../runtime/tensor.js';
import { arithmeticMethod, arithmeticModel } from '../arithmetic.js';

export const MUL = arithmeticModel('mul');

declare module '../table.js' {
  interface Operations {
    /** a · b. b is as long as a, or is one row that is repeated over a. */
    mul<Out extends Floats = Float32Array>(a: Floats, b: Floats, options?: { out?: Out }): NoInfer<Out>;
  }
}

export const mul = arithmeticMethod(MUL);
