import type { Floats } from '../../runtime/tensor.js';
import { curveMethod, curveModel } from '../curve.js';
import { EXP_FLOPS } from '../softmax/op.js';

/** For one lane of assembly/exp.ts, which works out both the quotient and the series. */
export const TANH_FLOPS = EXP_FLOPS + 16;

export const TANH = curveModel('tanh', { logical: 1, flops: TANH_FLOPS });

declare module '../table.js' {
  interface Operations {
    tanh<Out extends Floats = Float32Array>(x: Floats, options?: { out?: Out }): NoInfer<Out>;
  }
}

export const tanh = curveMethod(TANH);
