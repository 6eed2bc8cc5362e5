import { checkChoice, checkInteger, checkOptions } from '../../../common/arguments.js';
import { conversionRecord, ElementCode, Kernel, STRETCH } from '../../../generated/kernels.js';
import { type ArrayOf, ELEMENT_BYTES, ELEMENT_TYPES, type ElementType } from '../../runtime/elements.js';
import { type Operand, operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Convertible } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes, slabOf, stretchesOf } from '../shapes.js';

export interface ConvertShape {
  length: number;
  from: ElementType;
  to: ElementType;
}

const READING_INT_OPS: Partial<Record<ElementType, number>> = { f16: 2 };
const WRITING_INT_OPS: Partial<Record<ElementType, number>> = { f16: 4, bf16: 2 };

/** Halves are rounded and rebiased with integer adds. */
export const convertIntOps = ({ length, from, to }: ConvertShape): number =>
  from === to ? 0 : lanes(length) * ((READING_INT_OPS[from] ?? 0) + (WRITING_INT_OPS[to] ?? 0));

const checkTypes = ({ from, to }: Omit<ConvertShape, 'length'>) => ({
  from: checkChoice('from', from, ELEMENT_TYPES),
  to: checkChoice('to', to, ELEMENT_TYPES),
});

export const CONVERT: OperationModel<ConvertShape, ConvertShape, { x: Operand; out: Operand }> = {
  name: 'convert',
  shapeOf: (query) => ({
    ...checkTypes(checkOptions(query, ['length', 'from', 'to'], 'shape')),
    length: checkInteger('length', query.length, 0),
  }),
  logical: () => ({ core: 0 }),
  bytes: ({ length, from, to }) => length * (ELEMENT_BYTES[from] + ELEMENT_BYTES[to]),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { length, from, to }, { x, out }) {
        runtime.inSlabs(length, x.outside || out.outside ? slabOf(4, 4) : length, (first, count) => {
          const job = conversionRecord({
            from: ElementCode[from],
            to: ElementCode[to],
            length: count,
            x: runtime.read(x.part(first, count)),
            out: runtime.write(out.part(first, count)),
          });
          runtime.share(Kernel.convert, job, stretchesOf(count), out.coincides(x) ? 0 : STRETCH);
        });
      },
      work: (shape) => ({ intOps: convertIntOps(shape) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** To a float type: ties to even. To an integer type: truncates and saturates, and NaN gives 0. */
    convert<From extends ElementType, To extends ElementType, Out extends Convertible<To> = ArrayOf[To]>(
      x: Convertible<NoInfer<From>>,
      options: { from: From; to: To; out?: Out },
    ): NoInfer<Out>;
  }
}

export function convert(runtime: Runtime, x: unknown, options: Omit<ConvertShape, 'length'> & { out?: unknown }) {
  const { from, to } = checkTypes(checkOptions(options, ['from', 'to', 'out']));
  const input = operand(runtime, 'x', x, from);
  const result = output(runtime, options.out, to, input.length, 'x.length');
  result.checkApart(input, ELEMENT_BYTES[from] === ELEMENT_BYTES[to]);
  perform(runtime, CONVERT, { length: input.length, from, to }, { x: input, out: result });
  return result.result(runtime);
}
