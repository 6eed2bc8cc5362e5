// What add and mul share: they differ in their kernel alone.
import { checkInteger, checkOptions, outOfRange } from '../../common/arguments.js';
import { arithmeticRecord, Kernel, STRETCH } from '../../generated/kernels.js';
import { operand, output } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Floats } from '../runtime/tensor.js';
import type { PairOperands } from './elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from './route.js';
import { lanes, type RowsShape } from './shapes.js';

export interface ArithmeticQuery {
  /** Of a. */
  length: number;
  /** The length of b, where that is one row to repeat. */
  cols?: number;
}

type Model = OperationModel<ArithmeticQuery, RowsShape, PairOperands>;

/** An element takes about as long as this many multiply-adds. */
const COST = 2;

const isRowOf = (cols: number, length: number): boolean => cols === length || length % cols === 0;
const rowsOf = (length: number, cols: number): RowsShape => ({ rows: length && length / cols, cols });

export function arithmeticModel(name: 'add' | 'mul'): Model {
  const kernel = Kernel[name];
  return {
    name,
    shapeOf(query) {
      const length = checkInteger('length', checkOptions(query, ['length', 'cols'], 'shape').length, 0);
      const cols = checkInteger('cols', query.cols ?? length, 0);
      if (!isRowOf(cols, length)) throw outOfRange('cols', `a divisor of length (${length})`, cols);
      return rowsOf(length, cols);
    },
    logical: ({ rows, cols }) => ({ core: rows * cols }),
    bytes: ({ rows, cols }) => 4 * cols * (2 * rows + 1),
    routes: [
      {
        ...ONLY_ROUTE,
        run(runtime, { rows, cols }, { a, b, out }) {
          const { length } = a;
          const unit = rows > 1 && cols > 1 ? cols : STRETCH;
          const job = arithmeticRecord({
            length,
            cols,
            unit,
            a: runtime.read(a),
            b: runtime.read(b),
            out: runtime.write(out),
          });
          runtime.share(kernel, job, Math.ceil(length / unit), out.coincides(a) || out.coincides(b) ? 0 : COST * unit);
        },
        work: ({ rows, cols }) => ({ core: cols === 1 ? lanes(rows) : rows * lanes(cols) }),
      },
    ],
  };
}

/** `combine` takes the same arrays. */
export function checkArithmetic(runtime: Runtime, first: Floats, second: Floats, result: unknown) {
  const a = operand(runtime, 'a', first, 'f32');
  const b = operand(runtime, 'b', second, 'f32');
  if (!isRowOf(b.length, a.length)) {
    throw new RangeError(`b must have length ${a.length} (a.length), or a length that divides that, got ${b.length}`);
  }
  const out = output(runtime, result, 'f32', a.length, 'a.length');
  out.checkApart(a, true);
  out.checkApart(b, b.length === a.length);
  return { shape: rowsOf(a.length, b.length), operands: { a, b, out } };
}

export const arithmeticMethod =
  (model: Model) =>
  (runtime: Runtime, a: Floats, b: Floats, options: { out?: Floats } = {}) => {
    const { shape, operands } = checkArithmetic(runtime, a, b, checkOptions(options, ['out']).out);
    perform(runtime, model, shape, operands);
    return operands.out.result(runtime);
  };
