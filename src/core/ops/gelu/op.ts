import { checkChoice, checkInteger, checkOptions } from '../../../common/arguments.js';
import { operand, Operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';
import { EXP_FLOPS } from '../softmax/op.js';

export interface GeluOptions {
  /** 'none', the default, is the exact form with erf, as in BERT. Gemma and GPT-2 use 'tanh'. */
  approximate?: 'none' | 'tanh';
}

export type GeluQuery = GeluOptions & { length: number };
export type GeluShape = Required<GeluQuery>;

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

export const GELU: OperationModel<GeluQuery, GeluShape, { x: Operand; out: Operand }> = {
  name: 'gelu',
  shapeOf: checkGeluShape,
  logical: ({ length, approximate }) => ({ core: length * GELU_LOGICAL_OPS[approximate] }),
  bytes: ({ length }) => 8 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { length, approximate }, { x, out }) =>
        runtime.kernels.gelu(length, +(approximate === 'tanh'), runtime.read(x), 0, runtime.write(out)),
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
  const input = operand(runtime, 'x', x, 'f32');
  const result = output(runtime, out, 'f32', input.length, 'x.length');
  result.checkApart(input, true);
  perform(
    runtime,
    GELU,
    { length: input.length, approximate: checkApproximate(approximate) },
    { x: input, out: result },
  );
  return result.result(runtime);
}
