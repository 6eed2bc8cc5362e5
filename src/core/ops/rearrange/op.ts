import { checkOptions } from '../../../common/arguments.js';
import { checkStrided, type Strided } from '../../../common/strided.js';
import { Kernel, rearrangementRecord } from '../../../generated/kernels.js';
import { type Operand, operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { checkLengthShape, type LengthShape } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';

/** An element takes about as long as this many multiply-adds. */
const COST = 4;

export const REARRANGE: OperationModel<LengthShape, LengthShape, Strided & { x: Operand; out: Operand }> = {
  name: 'rearrange',
  shapeOf: checkLengthShape,
  logical: () => ({ core: 0 }),
  bytes: ({ length }) => 8 * length,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { length }, { x, out, shape, strides, offset = 0 }) {
        if (length === 0) return;
        const [cols = 1, step = 4, ...axes] = shape
          .map((size, axis) => [size, 4 * strides[axis]])
          .reverse()
          .flat();
        const job = rearrangementRecord({
          x: runtime.read(x) + 4 * offset,
          out: runtime.write(out),
          cols,
          step,
          axes: axes.length && runtime.place(axes),
          axisCount: axes.length / 2,
        });
        runtime.share(Kernel.rearrange, job, length / cols, COST * cols);
      },
      work: () => ({}),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** A transpose, slice or broadcast of x: the result has `shape`, and element [i, j] is x[offset + i · strides[0] + j · strides[1]]. */
    rearrange<Out extends Floats = Float32Array>(x: Floats, options: Strided & { out?: Out }): NoInfer<Out>;
  }
}

export function rearrange(runtime: Runtime, x: Floats, options: Strided & { out?: Floats }) {
  const { out: given, ...view } = checkOptions(options, ['shape', 'strides', 'offset', 'out']);
  const input = operand(runtime, 'x', x, 'f32');
  const length = checkStrided(view, input.length);
  const out = output(runtime, given, 'f32', length, 'the product of shape');
  out.checkApart(input);
  perform(runtime, REARRANGE, { length }, { ...view, x: input, out });
  return out.result(runtime);
}
