import { checkBoolean, checkFinite, checkOptions, countRows, outOfRange } from '../../../common/arguments.js';
import { Kernel, normRecord } from '../../../generated/kernels.js';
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

export interface NormOperands {
  eps: number;
  x: Operand;
  weight: Operand;
  /** The residual. */
  sum: Operand | undefined;
  out: Operand;
}

const OPTION_KEYS = ['eps', 'residual', 'out'] as const;

/** An element takes about as long as this many multiply-adds. */
const COST = 6;

/** The command of either norm. */
export function normalize(
  runtime: Runtime,
  kernel: 'rmsNorm' | 'layerNorm',
  { rows, cols }: RowsShape,
  { eps, x, weight, sum, out }: NormOperands,
  bias?: Operand,
): void {
  const job = normRecord({
    eps,
    cols,
    x: runtime.read(x),
    weight: runtime.read(weight),
    bias: runtime.read(bias),
    residual: runtime.update(sum),
    out: runtime.write(out),
  });
  runtime.share(Kernel[kernel], job, rows, sum || out.coincides(x) ? 0 : COST * cols);
}

export const RMS_NORM: OperationModel<RmsNormQuery, Required<RmsNormQuery>, NormOperands> = {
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
      run: (runtime, shape, operands) => normalize(runtime, 'rmsNorm', shape, operands),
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

/** The checks that every norm makes. */
export function checkNorm(
  runtime: Runtime,
  x: Floats,
  weight: Floats,
  { eps = 1e-5, residual, out }: RmsNormOptions & { out?: Floats },
): NormOperands {
  const input = operand(runtime, 'x', x, 'f32');
  const gains = operand(runtime, 'weight', weight, 'f32');
  if (gains.length === 0) throw outOfRange('weight.length', 'at least 1', 0);
  countRows('x', input.length, gains.length, 'weight.length');
  const sum =
    residual === undefined ? undefined : sized(runtime, 'residual', residual, 'f32', input.length, 'x.length');
  const result = output(runtime, out, 'f32', input.length, 'x.length');
  sum?.checkApart(input);
  sum?.checkApart(gains);
  result.checkApart(input, true);
  result.checkApart(gains);
  result.checkApart(sum);
  return { eps: checkFinite('eps', eps, 0), x: input, weight: gains, sum, out: result };
}

export function rmsNorm(runtime: Runtime, x: Floats, weight: Floats, options: RmsNormOptions & { out?: Floats } = {}) {
  const norm = checkNorm(runtime, x, weight, checkOptions(options, OPTION_KEYS));
  const cols = norm.weight.length;
  perform(runtime, RMS_NORM, { rows: norm.x.length / cols, cols, residual: !!norm.sum }, norm);
  return norm.out.result(runtime);
}
