import { Kernel } from '../../../generated/kernels.js';
import { output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, perform } from '../route.js';
import { checkRows, type RowsModel, scanJob, shapeOf } from '../softmax/op.js';

export const ARGMAX: RowsModel = {
  name: 'argmax',
  shapeOf,
  logical: ({ rows, cols }) => ({ core: rows * cols }),
  bytes: ({ rows, cols }) => 4 * rows * (cols + 1),
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { rows, cols }, operands) =>
        runtime.share(Kernel.argmax, scanJob(runtime, cols, operands), rows, 2 * cols),
      work: () => ({}),
    },
  ],
  refuse: (_, __, row) => new RangeError(`x must hold no NaN, got one in row ${row}`),
};

declare module '../table.js' {
  interface Operations {
    /** The first maximum of each row. Throws on NaN. */
    argmax<Out extends Elements<'i32'> = Int32Array>(x: Floats, options: { cols: number; out?: Out }): NoInfer<Out>;
  }
}

export function argmax(runtime: Runtime, x: Floats, options: { cols: number; out?: Elements<'i32'> }) {
  const { input, shape } = checkRows(runtime, x, options);
  const out = output(runtime, options.out, 'i32', shape.rows, 'rows of x');
  out.checkApart(input);
  perform(runtime, ARGMAX, shape, { x: input, out });
  return out.result(runtime);
}
