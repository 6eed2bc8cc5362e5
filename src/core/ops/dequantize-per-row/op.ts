import { checkOptions, wrongType } from '../../../common/arguments.js';
import { elementTypeOf, operand } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import type { QParamsLike } from '../qparams/op.js';
import { checkCall, type CodeOperands, type Codes, EITHER_WAY, recode } from '../quantize-per-row/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes, type RowsShape } from '../shapes.js';

const CODE_RANGES = { i8: { qmin: -128, qmax: 127 }, u8: { qmin: 0, qmax: 255 } };

export const DEQUANTIZE_PER_ROW: OperationModel<RowsShape, RowsShape, CodeOperands> = {
  name: 'dequantizePerRow',
  ...EITHER_WAY,
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, shape, operands) => recode(runtime, 'dequantizePerRow', shape, operands),
      work: ({ rows, cols }) => ({ dequant: 2 * rows * lanes(cols) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    dequantizePerRow<Out extends Floats = Float32Array>(
      codes: Codes,
      p: QParamsLike,
      options?: { out?: Out },
    ): NoInfer<Out>;
  }
}

export function dequantizePerRow(runtime: Runtime, codes: Codes, p: QParamsLike, options: { out?: Floats } = {}) {
  const { out } = checkOptions(options, ['out']);
  const type = elementTypeOf(codes);
  if (type !== 'i8' && type !== 'u8')
    throw wrongType('codes', 'an Int8Array, a Uint8Array or a Tensor of either', codes);
  const { shape, operands } = checkCall(
    runtime,
    operand(runtime, 'codes', codes, type),
    p,
    out,
    'f32',
    CODE_RANGES[type],
  );
  perform(runtime, DEQUANTIZE_PER_ROW, shape, operands);
  return operands.out.result(runtime);
}
