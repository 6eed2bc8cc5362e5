import { checkObject, checkOptions, countRows } from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import type { ElementType } from '../../runtime/elements.js';
import { operand, Operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { checkCodeRange, type CodeRange, type QParamsLike } from '../qparams/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, type RowsShape } from '../shapes.js';

export type Codes = Elements<'i8'> | Elements<'u8'>;

export interface CodeOperands {
  input: Operand;
  scales: Operand;
  zeroPoints: Operand;
  out: Operand;
}

export const addressesOf = (runtime: Runtime, { input, scales, zeroPoints, out }: CodeOperands) =>
  [runtime.read(input), runtime.read(scales), runtime.read(zeroPoints), runtime.write(out)] as const;

/** The same for dequantizePerRow. */
export const EITHER_WAY = {
  shapeOf: (query: RowsShape) => checkRowsShape(checkOptions(query, ['rows', 'cols'], 'shape')),
  logical: ({ rows, cols }: RowsShape) => ({ core: 2 * rows * cols }),
  bytes: ({ rows, cols }: RowsShape) => rows * (5 * cols + 8),
};

export const QUANTIZE_PER_ROW: OperationModel<RowsShape, RowsShape, CodeOperands & Required<CodeRange>> = {
  name: 'quantizePerRow',
  ...EITHER_WAY,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols }, operands) {
        runtime.kernels.quantizePerRow(rows, cols, operands.qmin, operands.qmax, ...addressesOf(runtime, operands));
      },
      work: ({ rows, cols }) => ({ quantize: rows * (3 * roundUp(cols, 16) + 1) }),
    },
  ],
};

export function checkCall(runtime: Runtime, input: Operand, p: QParamsLike, out: unknown, type: ElementType) {
  checkObject('p', p);
  const scales = operand(runtime, 'p.scales', p.scales, 'f32');
  const rows = scales.length;
  const zeroPoints = sized(runtime, 'p.zeroPoints', p.zeroPoints, 'i32', rows, 'p.scales.length');
  const cols = input.length && countRows(input.name, input.length, rows, 'p.scales.length');
  const result = output(runtime, out, type, input.length, `${input.name}.length`);
  for (const other of [input, scales, zeroPoints]) result.checkApart(other);
  return { shape: { rows, cols }, operands: { input, scales, zeroPoints, out: result } };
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
  const { shape, operands } = checkCall(runtime, input, p, options.out, range.qmin < 0 ? 'i8' : 'u8');
  perform(runtime, QUANTIZE_PER_ROW, shape, { ...operands, ...range });
  return operands.out.result(runtime);
}
