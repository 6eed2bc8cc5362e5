import { checkOptions } from '../../../common/arguments.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { activate, checkPair, type PairOperands } from '../elementwise.js';
import {
  checkApproximate,
  checkGeluShape,
  GELU_CURVES,
  GELU_FLOPS,
  GELU_LOGICAL_OPS,
  type GeluOptions,
  type GeluQuery,
  type GeluShape,
} from '../gelu/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';

export const GEGLU: OperationModel<GeluQuery, GeluShape, PairOperands> = {
  name: 'geglu',
  shapeOf: checkGeluShape,
  logical: ({ length, approximate }) => ({ core: length * (GELU_LOGICAL_OPS[approximate] + 1) }),
  bytes: ({ length }) => 12 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { approximate }, { a, b, out }) => activate(runtime, GELU_CURVES[approximate], a, b, out),
      work: ({ length, approximate }) => ({ core: lanes(length) * (GELU_FLOPS[approximate] + 1) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** gelu(gate) · up. */
    geglu<Out extends Floats = Float32Array>(
      gate: Floats,
      up: Floats,
      options?: GeluOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function geglu(runtime: Runtime, gate: Floats, up: Floats, options: GeluOptions & { out?: Floats } = {}) {
  const { approximate, out } = checkOptions(options, ['approximate', 'out']);
  const operands = checkPair(runtime, ['gate', 'up'], gate, up, out);
  perform(runtime, GEGLU, { length: operands.a.length, approximate: checkApproximate(approximate) }, operands);
  return operands.out.result(runtime);
}
