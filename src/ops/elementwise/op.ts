import { checkInteger, checkOptions } from '../../common/arguments.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';
import { EXP_FLOPS } from '../softmax/op.js';

type Model = OperationModel<{ length: number }, { length: number }, { a: Operand; b: Operand; out: Operand }>;

const OPTION_KEYS = ['out'] as const;

/** `logical` and `executed` are for one element. */
const modelOf = (name: 'add' | 'swiglu', logical: number, executed: number): Model => ({
  name,
  shapeOf: (query) => ({ length: checkInteger('length', checkOptions(query, ['length'], 'shape').length, 0) }),
  logical: ({ length }) => ({ core: length * logical }),
  bytes: ({ length }) => 12 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { length }, { a, b, out }) {
        runtime.kernels[name](length, runtime.read(a), runtime.read(b), runtime.write(out));
      },
      work: ({ length }) => ({ core: lanes(length) * executed }),
    },
  ],
});

export const ADD = modelOf('add', 1, 1);
export const SWIGLU = modelOf('swiglu', 4, EXP_FLOPS + 4);

const operationOf =
  (model: Model, firstName: string, secondName: string, formula = `${firstName}.length`) =>
  (runtime: Runtime, first: Floats, second: Floats, options: { out?: Floats } = {}) => {
    const a = operand(runtime, firstName, first, 'f32');
    const b = sized(runtime, secondName, second, 'f32', a.length, formula);
    const out = output(runtime, checkOptions(options, OPTION_KEYS).out, 'f32', a.length, formula);
    out.checkApart(a, true);
    out.checkApart(b, true);
    perform(runtime, model, { length: a.length }, { a, b, out });
    return out.result(runtime);
  };

export const add = operationOf(ADD, 'a', 'b');
export const swiglu = operationOf(SWIGLU, 'gate', 'up');
