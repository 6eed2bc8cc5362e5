import type { Floats } from '../../runtime/tensor.js';
import { arithmeticMethod, arithmeticModel } from '../arithmetic.js';

export const ADD = arithmeticModel('add');

declare module '../table.js' {
  interface Operations {
    /** a + b. b is as long as a, or is one row that is repeated over a. */
    add<Out extends Floats = Float32Array>(a: Floats, b: Floats, options?: { out?: Out }): NoInfer<Out>;
  }
}

export const add = arithmeticMethod(ADD);
