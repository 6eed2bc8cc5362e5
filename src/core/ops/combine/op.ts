import { checkChoice, checkOptions } from '../../../common/arguments.js';
import { combinationRecord, CombineCode, Kernel, STRETCH } from '../../../generated/kernels.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { ADD } from '../add/op.js';
import { type ArithmeticQuery, checkArithmetic } from '../arithmetic.js';
import type { PairOperands } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import type { RowsShape } from '../shapes.js';

export interface CombineOptions {
  op: 'sub' | 'div' | 'min' | 'max';
}

const OPS = Object.keys(CombineCode) as CombineOptions['op'][];
/** An element takes about as long as this many multiply-adds. */
const COST = 4;

/** Comparisons are no arithmetic. */
const counts = ({ op }: CombineOptions): boolean => op === 'sub' || op === 'div';

export const COMBINE: OperationModel<ArithmeticQuery & CombineOptions, RowsShape & CombineOptions, PairOperands> = {
  name: 'combine',
  shapeOf(query) {
    const { op, ...sizes } = checkOptions(query, ['length', 'cols', 'op'], 'shape');
    return { ...ADD.shapeOf(sizes), op: checkChoice('op', op, OPS) };
  },
  logical: (shape) => ADD.logical(shape),
  bytes: (shape) => ADD.bytes(shape),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols, op }, { a, b, out }) {
        const { length } = a;
        const unit = rows > 1 && cols > 1 ? cols : STRETCH;
        const arrays = { a: runtime.read(a), b: runtime.read(b), out: runtime.write(out) };
        const job = combinationRecord({ op: CombineCode[op], length, cols, unit, ...arrays });
        runtime.share(
          Kernel.combine,
          job,
          Math.ceil(length / unit),
          out.coincides(a) || out.coincides(b) ? 0 : COST * unit,
        );
      },
      work: (shape, forms) => (counts(shape) ? ADD.routes[0].work(shape, forms) : {}),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** a - b, a / b, or the lesser or greater of the two. b is as long as a, or is one row that is repeated over a. */
    combine<Out extends Floats = Float32Array>(
      a: Floats,
      b: Floats,
      options: CombineOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function combine(runtime: Runtime, a: Floats, b: Floats, options: CombineOptions & { out?: Floats }) {
  const op = checkChoice('op', checkOptions(options, ['op', 'out']).op, OPS);
  const { shape, operands } = checkArithmetic(runtime, a, b, options.out);
  perform(runtime, COMBINE, { ...shape, op }, operands);
  return operands.out.result(runtime);
}
