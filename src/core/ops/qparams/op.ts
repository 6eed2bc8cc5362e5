import { checkChoice, checkInteger, checkObject, checkOptions, countRows } from '../../../common/arguments.js';
import { DialectCode, Kernel, rowFittingRecord } from '../../../generated/kernels.js';
import { type Operand, operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, type RowsShape } from '../shapes.js';

/** ExecuTorch on the CPU (f64), ExecuTorch on Vulkan (f32), PyTorch's per-token op, and torchao's affine one. */
export type Dialect = 'executorch-cpu' | 'executorch' | 'pytorch' | 'torchao';

/** One scale and one zero point for each row. */
export interface QParams {
  scales: Float32Array;
  zeroPoints: Int32Array;
}

/** QParams whose arrays may be Tensors. */
export interface QParamsLike {
  scales: Floats;
  zeroPoints: Elements<'i32'>;
}

/** Within -128 to 127, the default, or within 0 to 255. */
export interface CodeRange {
  qmin?: number;
  qmax?: number;
}

export interface QParamsOptions extends CodeRange {
  cols: number;
  /** The default is 'executorch'. */
  dialect?: Dialect;
}

export const DIALECT_CODES: Record<Dialect, DialectCode> = {
  'executorch-cpu': DialectCode.ExecutorchCpu,
  executorch: DialectCode.Executorch,
  pytorch: DialectCode.Pytorch,
  torchao: DialectCode.Torchao,
};
export const DIALECTS = Object.keys(DIALECT_CODES) as readonly Dialect[];

/** For one row. */
export const DIALECT_FLOPS: Record<Dialect, number> = { 'executorch-cpu': 10, executorch: 10, pytorch: 8, torchao: 4 };

export const checkDialect = (dialect: unknown): Dialect =>
  dialect === undefined ? 'executorch' : checkChoice('dialect', dialect, DIALECTS);

export function checkCodeRange({ qmin = -128, qmax = 127 }: CodeRange): Required<CodeRange> {
  checkInteger('qmin', qmin, -128, 254);
  return { qmin, qmax: checkInteger('qmax', qmax, qmin + 1, qmin < 0 ? 127 : 255) };
}

export interface Operands extends Required<CodeRange> {
  x: Operand;
  scales: Operand;
  zeroPoints: Operand;
}

export const CHOOSE_QPARAMS: OperationModel<
  RowsShape & { dialect?: Dialect },
  RowsShape & { dialect: Dialect },
  Operands
> = {
  name: 'chooseQParamsPerRow',
  shapeOf: (query) => ({
    ...checkRowsShape(checkOptions(query, ['rows', 'cols', 'dialect'], 'shape')),
    dialect: checkDialect(query.dialect),
  }),
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
  bytes: ({ rows, cols }) => rows * (4 * cols + 8),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols, dialect }, { x, scales, zeroPoints, qmin, qmax }) {
        const job = rowFittingRecord({
          cols,
          dialect: DIALECT_CODES[dialect],
          qmin,
          qmax,
          x: runtime.read(x),
          scales: runtime.write(scales),
          zeroPoints: runtime.write(zeroPoints),
        });
        runtime.share(Kernel.chooseQParamsPerRow, job, rows, 2 * cols);
      },
      work: ({ rows, dialect }) => ({ quantize: rows * DIALECT_FLOPS[dialect] }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    chooseQParamsPerRow<Out extends QParamsLike = QParams>(
      x: Floats,
      options: QParamsOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function chooseQParamsPerRow(runtime: Runtime, x: Floats, options: QParamsOptions & { out?: QParamsLike }) {
  const { cols, dialect, out } = checkOptions(options, ['cols', 'qmin', 'qmax', 'dialect', 'out']);
  const input = operand(runtime, 'x', x, 'f32');
  const rows = countRows('x', input.length, checkInteger('cols', cols, 1), 'cols');
  if (out !== undefined) checkObject('out', out);
  const part = (key: keyof QParams, type: 'f32' | 'i32') =>
    output(runtime, out && (out[key] ?? null), type, rows, 'rows of x', `out.${key}`);
  const scales = part('scales', 'f32');
  const zeroPoints = part('zeroPoints', 'i32');
  scales.checkApart(input);
  zeroPoints.checkApart(input);
  zeroPoints.checkApart(scales);
  const operands = { x: input, scales, zeroPoints, ...checkCodeRange(options) };
  perform(runtime, CHOOSE_QPARAMS, { rows, cols, dialect: checkDialect(dialect) }, operands);
  return out ?? { scales: scales.value, zeroPoints: zeroPoints.value };
}
