import { checkInteger, checkOptions, countRows } from '../../../common/arguments.js';
import { Kernel, rowScanRecord } from '../../../generated/kernels.js';
import { operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { EXP_COST, type SingleOperands } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, lanes, type RowsShape } from '../shapes.js';

/** argmax takes the same arguments. */
export type RowsModel = OperationModel<RowsShape, RowsShape, SingleOperands>;

/** For one lane of assembly/exp.ts. */
export const EXP_FLOPS = 22;

export const softmaxRowFlops = (count: number): number => count && lanes(count) * (EXP_FLOPS + 3) + 4;

export const shapeOf = (query: RowsShape) => checkRowsShape(checkOptions(query, ['rows', 'cols'], 'shape'));

export const scanJob = (runtime: Runtime, cols: number, { x, out }: SingleOperands): Uint32Array =>
  rowScanRecord({ cols, x: runtime.read(x), out: runtime.write(out), refusal: runtime.refusal });

export const SOFTMAX: RowsModel = {
  name: 'softmax',
  shapeOf,
  logical: ({ rows, cols }) => ({ core: 4 * rows * cols }),
  bytes: ({ rows, cols }) => 8 * rows * cols,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols }, operands) {
        const work = operands.out.coincides(operands.x) ? 0 : EXP_COST * cols;
        runtime.share(Kernel.softmax, scanJob(runtime, cols, operands), rows, work);
      },
      work: ({ rows, cols }) => ({ core: rows * softmaxRowFlops(cols) }),
    },
  ],
};

export function checkRows(runtime: Runtime, x: Floats, options: { cols: number; out?: unknown }) {
  const cols = checkInteger('cols', checkOptions(options, ['cols', 'out']).cols, 1);
  const input = operand(runtime, 'x', x, 'f32');
  return { input, shape: { rows: countRows('x', input.length, cols, 'cols'), cols } };
}

declare module '../table.js' {
  interface Operations {
    softmax<Out extends Floats = Float32Array>(x: Floats, options: { cols: number; out?: Out }): NoInfer<Out>;
  }
}

export function softmax(runtime: Runtime, x: Floats, options: { cols: number; out?: Floats }) {
  const { input, shape } = checkRows(runtime, x, options);
  const out = output(runtime, options.out, 'f32', input.length, 'x.length');
  out.checkApart(input, true);
  perform(runtime, SOFTMAX, shape, { x: input, out });
  return out.result(runtime);
}
