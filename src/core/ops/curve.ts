// What sigmoid and tanh share: a function of each element, with no options.
import { checkOptions } from '../../common/arguments.js';
import { Curve } from '../../generated/kernels.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Floats } from '../runtime/tensor.js';
import { activate, checkLengthShape, checkSingle, type LengthShape, type SingleOperands } from './elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from './route.js';
import { lanes } from './shapes.js';

type Model = OperationModel<LengthShape, LengthShape, SingleOperands>;

/** `each` is the work of one element. */
export const curveModel = (name: 'sigmoid' | 'tanh', each: { logical: number; flops: number }): Model => ({
  name,
  shapeOf: checkLengthShape,
  logical: ({ length }) => ({ core: each.logical * length }),
  bytes: ({ length }) => 8 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, _, { x, out }) => activate(runtime, Curve[name], x, undefined, out),
      work: ({ length }) => ({ core: each.flops * lanes(length) }),
    },
  ],
});

export const curveMethod =
  (model: Model) =>
  (runtime: Runtime, x: Floats, options: { out?: Floats } = {}) => {
    const operands = checkSingle(runtime, x, checkOptions(options, ['out']).out);
    perform(runtime, model, { length: operands.x.length }, operands);
    return operands.out.result(runtime);
  };
