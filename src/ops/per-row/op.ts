import { checkObject, checkOptions, countRows, wrongType } from '../../common/arguments.js';
import { roundUp } from '../../common/multiples.js';
import type { ElementType } from '../../runtime/elements.js';
import { elementTypeOf, type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { checkCodeRange, type CodeRange, type QParamsLike } from '../qparams/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, lanes, type RowsShape } from '../shapes.js';

export type Codes = Elements<'i8'> | Elements<'u8'>;

export interface Operands {
  input: Operand;
  scales: Operand;
  zeroPoints: Operand;
  out: Operand;
}

const addressesOf = (runtime: Runtime, { input, scales, zeroPoints, out }: Operands) =>
  [runtime.read(input), runtime.read(scales), runtime.read(zeroPoints), runtime.write(out)] as const;

const EITHER_WAY = {
  shapeOf: (query: RowsShape) => checkRowsShape(checkOptions(query, ['rows', 'cols'], 'shape')),
  logical: ({ rows, cols }: RowsShape) => ({ core: 2 * rows * cols }),
  bytes: ({ rows, cols }: RowsShape) => rows * (5 * cols + 8),
};

export const QUANTIZE_PER_ROW: OperationModel<RowsShape, RowsShape, Operands & Required<CodeRange>> = {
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

export const DEQUANTIZE_PER_ROW: OperationModel<RowsShape, RowsShape, Operands> = {
  name: 'dequantizePerRow',
  ...EITHER_WAY,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols }, operands) {
        runtime.kernels.dequantizePerRow(
          rows,
          cols,
          +(operands.input.type === 'i8'),
          ...addressesOf(runtime, operands),
        );
      },
      work: ({ rows, cols }) => ({ dequant: 2 * rows * lanes(cols) }),
    },
  ],
};

function checkCall(runtime: Runtime, input: Operand, p: QParamsLike, out: unknown, type: ElementType) {
  checkObject('p', p);
  const scales = operand(runtime, 'p.scales', p.scales, 'f32');
  const rows = scales.length;
  const zeroPoints = sized(runtime, 'p.zeroPoints', p.zeroPoints, 'i32', rows, 'p.scales.length');
  const cols = input.length && countRows(input.name, input.length, rows, 'p.scales.length');
  const result = output(runtime, out, type, input.length, `${input.name}.length`);
  for (const other of [input, scales, zeroPoints]) result.checkApart(other);
  return { shape: { rows, cols }, operands: { input, scales, zeroPoints, out: result } };
}

export function quantizePerRow(runtime: Runtime, x: Floats, p: QParamsLike, options: CodeRange & { out?: Codes } = {}) {
  const range = checkCodeRange(checkOptions(options, ['qmin', 'qmax', 'out']));
  const input = operand(runtime, 'x', x, 'f32');
  const { shape, operands } = checkCall(runtime, input, p, options.out, range.qmin < 0 ? 'i8' : 'u8');
  perform(runtime, QUANTIZE_PER_ROW, shape, { ...operands, ...range });
  return operands.out.result(runtime);
}

export function dequantizePerRow(runtime: Runtime, codes: Codes, p: QParamsLike, options: { out?: Floats } = {}) {
  const { out } = checkOptions(options, ['out']);
  const type = elementTypeOf(codes);
  if (type !== 'i8' && type !== 'u8')
    throw wrongType('codes', 'an Int8Array, a Uint8Array or a Tensor of either', codes);
  const { shape, operands } = checkCall(runtime, operand(runtime, 'codes', codes, type), p, out, 'f32');
  perform(runtime, DEQUANTIZE_PER_ROW, shape, operands);
  return operands.out.result(runtime);
}
