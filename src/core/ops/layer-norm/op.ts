import { checkBoolean, checkOptions } from '../../../common/arguments.js';
import { Operand, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { checkNorm, normalize, type NormOperands, type RmsNormOptions } from '../rms-norm/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, lanes, type RowsShape } from '../shapes.js';

export interface LayerNormOptions extends RmsNormOptions {
  /** As long as `weight`. */
  bias?: Floats;
}

export type LayerNormQuery = RowsShape & { bias?: boolean; residual?: boolean };

const OPTION_KEYS = ['bias', 'eps', 'residual', 'out'] as const;

export const LAYER_NORM: OperationModel<
  LayerNormQuery,
  Required<LayerNormQuery>,
  { norm: NormOperands; bias: Operand | undefined }
> = {
  name: 'layerNorm',
  shapeOf: (query) => ({
    ...checkRowsShape(checkOptions(query, ['rows', 'cols', 'bias', 'residual'], 'shape')),
    bias: checkBoolean('bias', query.bias ?? false),
    residual: checkBoolean('residual', query.residual ?? false),
  }),
  logical: ({ rows, cols, bias, residual }) => ({
    core: rows * cols * (residual ? 7 : 6),
    bias: bias ? rows * cols : 0,
  }),
  bytes: ({ rows, cols, bias, residual }) => 4 * cols * (rows * (residual ? 4 : 2) + (bias ? 2 : 1)),
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, shape, { norm, bias }) => normalize(runtime, 'layerNorm', shape, norm, bias),
      work: ({ rows, cols, bias, residual }) => ({
        core: rows * lanes(cols) * (residual ? 10 : 9),
        bias: bias ? rows * lanes(cols) : 0,
        other: rows * 17,
      }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** (x - mean(x)) / sqrt(variance(x) + eps) · weight + bias, on rows of weight.length. */
    layerNorm<Out extends Floats = Float32Array>(
      x: Floats,
      weight: Floats,
      options?: LayerNormOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function layerNorm(
  runtime: Runtime,
  x: Floats,
  weight: Floats,
  options: LayerNormOptions & { out?: Floats } = {},
) {
  const norm = checkNorm(runtime, x, weight, checkOptions(options, OPTION_KEYS));
  const cols = norm.weight.length;
  const bias =
    options.bias === undefined ? undefined : sized(runtime, 'bias', options.bias, 'f32', cols, 'weight.length');
  norm.sum?.checkApart(bias);
  norm.out.checkApart(bias);
  perform(
    runtime,
    LAYER_NORM,
    { rows: norm.x.length / cols, cols, bias: !!bias, residual: !!norm.sum },
    { norm, bias },
  );
  return norm.out.result(runtime);
}
