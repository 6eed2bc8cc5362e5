import { checkOptions } from '../../../common/arguments.js';
import { Curve } from '../../../generated/kernels.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { activate, checkLengthShape, checkPair, type LengthShape, type PairOperands } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';
import { EXP_FLOPS } from '../softmax/op.js';

export const SWIGLU: OperationModel<LengthShape, LengthShape, PairOperands> = {
  name: 'swiglu',
  shapeOf: checkLengthShape,
  logical: ({ length }) => ({ core: 4 * length }),
  bytes: ({ length }) => 12 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, _, { a, b, out }) => activate(runtime, Curve.silu, a, b, out),
      work: ({ length }) => ({ core: lanes(length) * (EXP_FLOPS + 4) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** gate · sigmoid(gate) · up. */
    swiglu<Out extends Floats = Float32Array>(gate: Floats, up: Floats, options?: { out?: Out }): NoInfer<Out>;
  }
}

export function swiglu(runtime: Runtime, gate: Floats, up: Floats, options: { out?: Floats } = {}) {
  const operands = checkPair(runtime, ['gate', 'up'], gate, up, checkOptions(options, ['out']).out);
  perform(runtime, SWIGLU, { length: operands.a.length }, operands);
  return operands.out.result(runtime);
}
