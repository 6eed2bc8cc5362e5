import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkOptions,
  countRows,
  outOfRange,
} from '../../../common/arguments.js';
import {
  encodedRowBytes,
  type Encoding,
  ENCODINGS,
  QUANTIZER_TYPES,
  type QuantizerType,
} from '../../../encodings/ggml-encodings.js';
import { bitRunRecord, encodingRecord, Kernel, quantizingRecord } from '../../../generated/kernels.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { stageRows } from '../../weights/transposed.js';
import { ONLY_ROUTE, type OperationModel, perform, performOnValues, type Work } from '../route.js';
import { checkRowsShape, type RowsShape, slabOf } from '../shapes.js';
import { trialsOf } from '../../../encodings/ggml-trials.js';

export interface QuantizeGgmlOptions {
  ggmlType: QuantizerType;
  /** A multiple of the type's block: 256 for the K types and IQ4_XS, and else 32. */
  cols: number;
  /** How much an error counts in each column, such as the mean square of its activations. By default all count alike. */
  importance?: Floats;
  /** w is [cols, rows]. The result is that of [rows, cols]. */
  transposed?: boolean;
}

type Shape = RowsShape & { ggmlType: QuantizerType };

const OPTION_KEYS = ['ggmlType', 'cols', 'importance', 'transposed', 'out'] as const;
/** The multiply-adds of a matmul that take as long as one weight does here. */
const WORK_PER_WEIGHT = 400;

function shapeOf({ rows, cols, ggmlType }: Shape): Shape {
  const { values } = ENCODINGS[checkChoice('ggmlType', ggmlType, QUANTIZER_TYPES)];
  if (checkInteger('cols', cols, 1) % values !== 0)
    throw outOfRange('cols', `a multiple of ${values} for ${ggmlType}`, cols);
  return { ...checkRowsShape({ rows, cols }), ggmlType };
}

const bitsOf = (floats: Float32Array): Uint32Array => new Uint32Array(floats.buffer);

function placeEncoding(runtime: Runtime, encoding: Encoding): number {
  const { values, bytes, group, levels, isUneven, hasOffset, multiples = [0, 0, 0], runs } = encoding;
  const trials = trialsOf(encoding);
  const places = new Float32Array(2 * trials.length).map((_, i) => trials[4 * (i >> 3) + (i % 4)][(i >> 2) % 2]);
  const runWords = runs.flatMap(([field, count, fromBit, width, byte, toBit]) => [
    ...bitRunRecord({ field, count, fromBit, width, byte, toBit }),
  ]);
  const record = encodingRecord({
    ...{
      blockValues: values,
      blockBytes: bytes,
      groupValues: group,
      isUneven: Number(!!isUneven),
      hasOffset: Number(!!hasOffset),
    },
    ...{ lowest: levels[0], highest: levels[1], codeBias: levels[2] },
    ...{ lowestMultiple: multiples[0], highestMultiple: multiples[1], multipleBias: multiples[2] },
    ...{
      trials: runtime.place(bitsOf(places)),
      rounds: trials.length / 4,
      runs: runtime.place(runWords),
      runCount: runs.length,
    },
  });
  return runtime.place(record);
}

function workOf({ rows, cols, ggmlType }: Shape): Work {
  const encoding: Encoding = ENCODINGS[ggmlType];
  const { values, group, isUneven, hasOffset, multiples } = encoding;
  const blocks = (rows * cols) / values;
  // A round tries four candidates on a group, and compares their errors. The very first of a search needs no comparison.
  const round = 4 * (1 + group * (isUneven ? 23 : 14)) + 4;
  const normalizing = 3 * group + 8;
  const fitting = 4 + (trialsOf(encoding).length / 4) * (round + 85) - 1;
  const settling = (multiples ? (hasOffset ? 3 : 1) * (round + 25) : round + 4) - 1;
  const halves = multiples ? 2 : 5;
  return {
    quantize: blocks * ((values / group) * (normalizing + fitting + settling) + 2),
    intOps: blocks * halves * 24,
  };
}

export const QUANTIZE_GGML: OperationModel<
  Shape,
  Shape,
  { w: Operand; transposed: boolean; importance: Operand | undefined; out: Operand }
> = {
  name: 'quantizeGgml',
  shapeOf: (query) => shapeOf(checkOptions(query, ['rows', 'cols', 'ggmlType'], 'shape')),
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
  bytes: ({ rows, cols, ggmlType }) => rows * (4 * cols + encodedRowBytes(ggmlType, cols)) + 4 * cols,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols, ggmlType }, operands) {
        const encoding = placeEncoding(runtime, ENCODINGS[ggmlType]);
        const importance = runtime.read(operands.importance) || runtime.place(bitsOf(new Float32Array(cols).fill(1)));
        const scratchBytes = runtime.kernels.quantizeGgmlScratchBytes();
        // A slab of at least 64 rows gives every thread some, however long they are.
        runtime.inSlabs(rows, slabOf(4 * cols, 64), (first, count) => {
          const x = stageRows(runtime, operands.w, operands.transposed, rows, first, count);
          const out = runtime.write(operands.out.rows(rows, first, count));
          const job = quantizingRecord({ encoding, cols, x, importance, out });
          runtime.share(Kernel.quantizeGgml, job, count, cols * WORK_PER_WEIGHT, scratchBytes);
        });
      },
      work: workOf,
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** [rows, cols] weights as the bytes of a GGUF tensor. It searches for the scales that make the weighted error small. */
    quantizeGgml<Out extends Elements<'u8'> = Uint8Array>(
      w: Floats,
      options: QuantizeGgmlOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function quantizeGgml(runtime: Runtime, w: Floats, options: QuantizeGgmlOptions & { out?: Elements<'u8'> }) {
  const { ggmlType, cols, transposed = false, out } = checkOptions(options, OPTION_KEYS);
  checkBoolean('transposed', transposed);
  const input = operand(runtime, 'w', w, 'f32');
  const shape = shapeOf({ rows: 0, cols, ggmlType });
  shape.rows = countRows('w', input.length, cols, 'cols');
  const importance =
    options.importance === undefined
      ? undefined
      : sized(runtime, 'importance', options.importance, 'f32', cols, 'cols');
  const result = output(
    runtime,
    out,
    'u8',
    shape.rows * encodedRowBytes(ggmlType, cols),
    `whole blocks of ${ggmlType}`,
  );
  result.checkApart(input);
  result.checkApart(importance);
  performOnValues(runtime, () => {
    const wrong = importance?.view(runtime).find((value) => !(value >= 0 && value < Infinity));
    if (wrong !== undefined) throw outOfRange('every importance', 'finite and at least 0', wrong);
    perform(runtime, QUANTIZE_GGML, shape, { w: input, transposed, importance, out: result });
  });
  return result.result(runtime);
}
