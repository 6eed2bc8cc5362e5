import { checkObject, checkOptions, countRows } from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import { Kernel, rowCodingRecord } from '../../../generated/kernels.js';
import type { ElementType } from '../../runtime/elements.js';
import { operand, Operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { checkCodeRange, type CodeRange, type QParamsLike } from '../qparams/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, type RowsShape } from '../shapes.js';

export type Codes = Elements<'i8'> | Elements<'u8'>;

export interface CodeOperands extends Required<CodeRange> {
  input: Operand;
  scales: Operand;
  zeroPoints: Operand;
  out: Operand;
}

/** The command of either direction. */
export function recode(
  runtime: Runtime,
  kernel: 'quantizePerRow' | 'dequantizePerRow',
  { rows, cols }: RowsShape,
  { qmin, qmax, input, scales, zeroPoints, out }: CodeOperands,
): void {
  const job = rowCodingRecord({
    cols,
    qmin,
    qmax,
    input: runtime.read(input),
    scales: runtime.read(scales),
    zeroPoints: runtime.read(zeroPoints),
    out: runtime.write(out),
  });
  runtime.share(Kernel[kernel], job, rows, 4 * cols);
}

/** The same for dequantizePerRow. */
export const EITHER_WAY = {
  shapeOf: (query: RowsShape) => checkRowsShape(checkOptions(query, ['rows', 'cols'], 'shape')),
  logical: ({ rows, cols }: RowsShape) => ({ core: 2 * rows * cols }),
  bytes: ({ rows, cols }: RowsShape) => rows * (5 * cols + 8),
};

export const QUANTIZE_PER_ROW: OperationModel<RowsShape, RowsShape, CodeOperands> = {
  name: 'quantizePerRow',
  ...EITHER_WAY,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, shape, operands) => recode(runtime, 'quantizePerRow', shape, operands),
      work: ({ rows, cols }) => ({ quantize: rows * (3 * roundUp(cols, 16) + 1) }),
    },
  ],
};

export function checkCall(
  runtime: Runtime,
  input: Operand,
  p: QParamsLike,
  out: unknown,
  type: ElementType,
  { qmin, qmax }: Required<CodeRange>,
) {
  checkObject('p', p);
  const scales = operand(runtime, 'p.scales', p.scales, 'f32');
  const rows = scales.length;
  const zeroPoints = sized(runtime, 'p.zeroPoints', p.zeroPoints, 'i32', rows, 'p.scales.length');
  const cols = input.length && countRows(input.name, input.length, rows, 'p.scales.length');
  const result = output(runtime, out, type, input.length, `${input.name}.length`);
  for (const other of [input, scales, zeroPoints]) result.checkApart(other);
  return { shape: { rows, cols }, operands: { qmin, qmax, input, scales, zeroPoints, out: result } };
}

declare module '../table.js' {
  interface Operations {
    /** clamp(rne(x · (1 / scale)) + zeroPoint). The codes are unsigned where qmin is at least 0. */
    quantizePerRow<Out extends Codes = Int8Array | Uint8Array>(
      x: Floats,
      p: QParamsLike,
      options?: CodeRange & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function quantizePerRow(runtime: Runtime, x: Floats, p: QParamsLike, options: CodeRange & { out?: Codes } = {}) {
  const range = checkCodeRange(checkOptions(options, ['qmin', 'qmax', 'out']));
  const input = operand(runtime, 'x', x, 'f32');
  const { shape, operands } = checkCall(runtime, input, p, options.out, range.qmin < 0 ? 'i8' : 'u8', range);
  perform(runtime, QUANTIZE_PER_ROW, shape, operands);
  return operands.out.result(runtime);
}
