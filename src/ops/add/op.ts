import { checkOptions } from '../../common/arguments.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { checkLengthShape, checkPair, type LengthShape, type PairOperands } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';

export const ADD: OperationModel<LengthShape, LengthShape, PairOperands> = {
  name: 'add',
  shapeOf: checkLengthShape,
  logical: ({ length }) => ({ core: length }),
  bytes: ({ length }) => 12 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { length }, { a, b, out }) =>
        runtime.kernels.add(length, runtime.read(a), runtime.read(b), runtime.write(out)),
      work: ({ length }) => ({ core: lanes(length) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    add<Out extends Floats = Float32Array>(a: Floats, b: Floats, options?: { out?: Out }): NoInfer<Out>;
  }
}

export function add(runtime: Runtime, a: Floats, b: Floats, options: { out?: Floats } = {}) {
  const operands = checkPair(runtime, ['a', 'b'], a, b, checkOptions(options, ['out']).out);
  perform(runtime, ADD, { length: operands.a.length }, operands);
  return operands.out.result(runtime);
}
