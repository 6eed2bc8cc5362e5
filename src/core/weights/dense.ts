// Dense weights, kept as the floats of 32 or 16 bits that they came as.
import { checkBoolean, checkChoice, checkInteger, checkOptions } from '../../common/arguments.js';
import { Coding, LINE } from '../../generated/kernels.js';
import { ELEMENT_BYTES } from '../runtime/elements.js';
import { sized } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Convertible, Floats } from '../runtime/tensor.js';
import type { DenseType, WeightSource } from './format.js';
import { PackedLayout } from './layout.js';
import { packPanels } from './packing.js';
import { stageRows } from './transposed.js';

export interface DenseWeights {
  rows: number;
  cols: number;
  /** [rows, cols]. */
  data: Floats;
  /** `data` is [cols, rows]. */
  transposed?: boolean;
}

/** They stay in 16 bits, and give the results of their f32 form. */
export interface HalfWeights {
  rows: number;
  cols: number;
  type: 'f16' | 'bf16';
  /** [rows, cols]. */
  data: Convertible<'f16'> | Convertible<'bf16'>;
  /** `data` is [cols, rows]. */
  transposed?: boolean;
}

export function denseLayout(prefix: string, rows: number, cols: number, given: unknown = 'f32'): PackedLayout {
  const type = checkChoice<DenseType>(`${prefix}type`, given, ['f32', 'f16', 'bf16']);
  const bits = 8 * ELEMENT_BYTES[type];
  return new PackedLayout(rows, cols, {
    type,
    bits,
    blockSize: cols,
    coding: Coding[type],
    largestCode: 0,
    zeroPoint: 0,
    centre: 0,
  });
}

export function checkDense(runtime: Runtime, name: string, weights: Partial<HalfWeights>): WeightSource {
  const { transposed = false } = checkOptions(weights, ['rows', 'cols', 'data', 'type', 'transposed'], name);
  checkBoolean(`${name}.transposed`, transposed);
  const [rows, cols] = [checkInteger(`${name}.rows`, weights.rows, 0), checkInteger(`${name}.cols`, weights.cols, 1)];
  const layout = denseLayout(`${name}.`, rows, cols, weights.type);
  const { type, bits } = layout.format;
  const data = sized(runtime, `${name}.data`, weights.data, type!, rows * cols, 'rows × cols');
  return {
    layout,
    arrays: [data],
    packRows(runtime, first, count, target, panel) {
      packPanels(runtime, 'interleave', {
        bits,
        source: stageRows(runtime, data, transposed, rows, first, count),
        rows: count,
        rowBytes: data.bytes / rows,
        count: layout.panelBytes.codes / LINE,
        target: target.layout.addressOf('codes', target.start, panel),
      });
    },
  };
}
