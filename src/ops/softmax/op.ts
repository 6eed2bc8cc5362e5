import { checkInteger, checkOptions, countRows } from '../../common/arguments.js';
import { type Operand, operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, lanes, type RowsShape } from '../shapes.js';

type Model = OperationModel<RowsShape, RowsShape, { x: Operand; out: Operand }>;

/** For one lane of assembly/exp.ts. */
export const EXP_FLOPS = 22;

export const softmaxRowFlops = (count: number): number => count && lanes(count) * (EXP_FLOPS + 3) + 4;

const shapeOf = (query: RowsShape) => checkRowsShape(checkOptions(query, ['rows', 'cols'], 'shape'));

export const SOFTMAX: Model = {
  name: 'softmax',
  shapeOf,
  logical: ({ rows, cols }) => ({ core: 4 * rows * cols }),
  bytes: ({ rows, cols }) => 8 * rows * cols,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { rows, cols }, { x, out }) =>
        runtime.kernels.softmax(rows, cols, runtime.read(x), runtime.write(out)),
      work: ({ rows, cols }) => ({ core: rows * softmaxRowFlops(cols) }),
    },
  ],
};

export const ARGMAX: Model = {
  name: 'argmax',
  shapeOf,
  logical: ({ rows, cols }) => ({ core: rows * cols }),
  bytes: ({ rows, cols }) => 4 * rows * (cols + 1),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols }, { x, out }) {
        const row = runtime.kernels.argmax(rows, cols, runtime.read(x), runtime.write(out));
        if (row >= 0) throw new RangeError(`x must hold no NaN, got one in row ${row}`);
      },
      work: () => ({}),
    },
  ],
};

function checkRows(runtime: Runtime, x: Floats, options: { cols: number; out?: unknown }) {
  const cols = checkInteger('cols', checkOptions(options, ['cols', 'out']).cols, 1);
  const input = operand(runtime, 'x', x, 'f32');
  return { input, shape: { rows: countRows('x', input.length, cols, 'cols'), cols } };
}

export function softmax(runtime: Runtime, x: Floats, options: { cols: number; out?: Floats }) {
  const { input, shape } = checkRows(runtime, x, options);
  const out = output(runtime, options.out, 'f32', input.length, 'x.length');
  out.checkApart(input, true);
  perform(runtime, SOFTMAX, shape, { x: input, out });
  return out.result(runtime);
}

export function argmax(runtime: Runtime, x: Floats, options: { cols: number; out?: Elements<'i32'> }) {
  const { input, shape } = checkRows(runtime, x, options);
  const out = output(runtime, options.out, 'i32', shape.rows, 'rows of x');
  out.checkApart(input);
  perform(runtime, ARGMAX, shape, { x: input, out });
  return out.result(runtime);
}
