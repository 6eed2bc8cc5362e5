import type { Floats } from '../../runtime/tensor.js';
import { curveMethod, curveModel } from '../curve.js';
import { EXP_FLOPS } from '../softmax/op.js';

export const SIGMOID = curveModel('sigmoid', { logical: 3, flops: EXP_FLOPS + 2 });

declare module '../table.js' {
  interface Operations {
    /** 1 / (1 + exp(-x)). */
    sigmoid<Out extends Floats = Float32Array>(x: Floats, options?: { out?: Out }): NoInfer<Out>;
  }
}

export const sigmoid = curveMethod(SIGMOID);
