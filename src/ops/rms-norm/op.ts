import { checkBoolean, checkFinite, checkOptions, countRows, outOfRange } from '../../common/arguments.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, lanes, type RowsShape } from '../shapes.js';

export interface RmsNormOptions {
  /** The default is 1e-5. */
  eps?: number;
  /** x is added to it in place, and that sum is normalized. */
  residual?: Floats;
}

export type RmsNormQuery = RowsShape & { residual?: boolean };

const OPTION_KEYS = ['eps', 'residual', 'out'] as const;

export const RMS_NORM: OperationModel<
  RmsNormQuery,
  Required<RmsNormQuery>,
  { eps: number; x: Operand; weight: Operand; sum: Operand | undefined; out: Operand }
> = {
  name: 'rmsNorm',
  shapeOf: (query) => ({
    ...checkRowsShape(checkOptions(query, ['rows', 'cols', 'residual'], 'shape')),
    residual: checkBoolean('residual', query.residual ?? false),
  }),
  logical: ({ rows, cols, residual }) => ({ core: rows * cols * (residual ? 5 : 4) }),
  bytes: ({ rows, cols, residual }) => 4 * cols * (rows * (residual ? 4 : 2) + 1),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols }, { eps, x, weight, sum, out }) {
        runtime.kernels.rmsNorm(
          rows,
          cols,
          eps,
          runtime.read(x),
          runtime.read(weight),
          runtime.update(sum),
          runtime.write(out),
        );
      },
      work: ({ rows, cols, residual }) => ({ core: rows * lanes(cols) * (residual ? 6 : 5), other: rows * 8 }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** x / sqrt(mean(x²) + eps) · weight, on rows of weight.length. */
    rmsNorm<Out extends Floats = Float32Array>(
      x: Floats,
      weight: Floats,
      options?: RmsNormOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function rmsNorm(runtime: Runtime, x: Floats, weight: Floats, options: RmsNormOptions & { out?: Floats } = {}) {
  const { eps = 1e-5, residual, out } = checkOptions(options, OPTION_KEYS);
  const input = operand(runtime, 'x', x, 'f32');
  const gains = operand(runtime, 'weight', weight, 'f32');
  const cols = gains.length;
  if (cols === 0) throw outOfRange('weight.length', 'at least 1', cols);
  const shape = { rows: countRows('x', input.length, cols, 'weight.length'), cols, residual: residual !== undefined };
  const sum = shape.residual ? sized(runtime, 'residual', residual, 'f32', input.length, 'x.length') : undefined;
  const result = output(runtime, out, 'f32', input.length, 'x.length');
  sum?.checkApart(input);
  sum?.checkApart(gains);
  result.checkApart(input, true);
  result.checkApart(gains);
  result.checkApart(sum);
  perform(runtime, RMS_NORM, shape, { eps: checkFinite('eps', eps, 0), x: input, weight: gains, sum, out: result });
  return result.result(runtime);
}
