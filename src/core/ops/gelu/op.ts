import { checkChoice, checkInteger, checkOptions } from '../../../common/arguments.js';
import { Curve } from '../../../generated/kernels.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { activate, checkSingle, type SingleOperands } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';
import { EXP_FLOPS } from '../softmax/op.js';

export interface GeluOptions {
  /** 'none', the default, is the exact form with erf, as in BERT. Gemma and GPT-2 use 'tanh'. */
  approximate?: 'none' | 'tanh';
}

export type GeluQuery = GeluOptions & { length: number };
export type GeluShape = Required<GeluQuery>;

export const GELU_CURVES = { none: Curve.gelu, tanh: Curve.geluByTanh };
/** For one lane of assembly/gelu.ts. */
export const GELU_FLOPS = { none: EXP_FLOPS + 22, tanh: EXP_FLOPS + 7 };
/** x / √2, erf, 1 +, and two products; the cubic takes four more. */
export const GELU_LOGICAL_OPS = { none: 5, tanh: 9 };

export const checkApproximate = (approximate: unknown = 'none') =>
  checkChoice('approximate', approximate, ['none', 'tanh'] as const);

export const checkGeluShape = (query: GeluQuery): GeluShape => ({
  length: checkInteger('length', checkOptions(query, ['length', 'approximate'], 'shape').length, 0),
  approximate: checkApproximate(query.approximate),
});

export const GELU: OperationModel<GeluQuery, GeluShape, SingleOperands> = {
  name: 'gelu',
  shapeOf: checkGeluShape,
  logical: ({ length, approximate }) => ({ core: length * GELU_LOGICAL_OPS[approximate] }),
  bytes: ({ length }) => 8 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { approximate }, { x, out }) => activate(runtime, GELU_CURVES[approximate], x, undefined, out),
      work: ({ length, approximate }) => ({ core: lanes(length) * GELU_FLOPS[approximate] }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** x · Φ(x), where Φ is the standard normal distribution function. */
    gelu<Out extends Floats = Float32Array>(x: Floats, options?: GeluOptions & { out?: Out }): NoInfer<Out>;
  }
}

export function gelu(runtime: Runtime, x: Floats, options: GeluOptions & { out?: Floats } = {}) {
  const { approximate, out } = checkOptions(options, ['approximate', 'out']);
  const operands = checkSingle(runtime, x, out);
  perform(runtime, GELU, { length: operands.x.length, approximate: checkApproximate(approximate) }, operands);
  return operands.out.result(runtime);
}
