// The block types of GGUF files. A type is its row here, and its reader in assembly/weights/ggml/.
import { checkChoice, checkInteger, checkOptions, outOfRange } from '../../common/arguments.js';
import {
  Coding,
  GGML_PACK_SCRATCH_BYTES,
  GgmlCode,
  ggmlPackingRecord,
  Kernel,
  PANEL,
  SUPERBLOCK,
} from '../../generated/kernels.js';
import { sized } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Elements } from '../runtime/tensor.js';
import type { Format, WeightSource } from './format.js';
import { isTwoLevel, PackedLayout } from './layout.js';
import { PACKING_COST } from './packing.js';

interface Description {
  /** Of one of ggml's blocks. */
  bytes: number;
  bits: number;
  /** The weights that share a scale. */
  blockSize: 16 | 32;
  coding: Coding;
  /** Whether it has offsets and a zero point of 0. The other types have the middle code as their zero point. */
  offsets?: true;
  /** What each stored index stands for, where the steps are uneven. */
  levels?: readonly number[];
}

const { f16, power, halfTimesByte, halfTimesNibble } = Coding;
const IQ4_LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/** The 4-bit floats with two bits of exponent, doubled. */
const FP4_LEVELS = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];

const DESCRIPTIONS = {
  Q4_0: { bytes: 18, bits: 4, blockSize: 32, coding: f16 },
  Q4_1: { bytes: 20, bits: 4, blockSize: 32, coding: f16, offsets: true },
  Q5_0: { bytes: 22, bits: 5, blockSize: 32, coding: f16 },
  Q5_1: { bytes: 24, bits: 5, blockSize: 32, coding: f16, offsets: true },
  Q8_0: { bytes: 34, bits: 8, blockSize: 32, coding: f16 },
  Q2_K: { bytes: 84, bits: 2, blockSize: 16, coding: halfTimesNibble, offsets: true },
  Q3_K: { bytes: 110, bits: 3, blockSize: 16, coding: halfTimesByte },
  Q4_K: { bytes: 144, bits: 4, blockSize: 32, coding: halfTimesByte, offsets: true },
  Q5_K: { bytes: 176, bits: 5, blockSize: 32, coding: halfTimesByte, offsets: true },
  Q6_K: { bytes: 210, bits: 6, blockSize: 16, coding: halfTimesByte },
  IQ4_NL: { bytes: 18, bits: 4, blockSize: 32, coding: f16, levels: IQ4_LEVELS },
  IQ4_XS: { bytes: 136, bits: 4, blockSize: 32, coding: halfTimesByte, levels: IQ4_LEVELS },
  MXFP4: { bytes: 17, bits: 4, blockSize: 32, coding: power, levels: FP4_LEVELS },
} satisfies Record<keyof typeof GgmlCode, Description>;

export type PackableGgmlType = keyof typeof DESCRIPTIONS;

/** A tensor of a GGUF file. */
export interface GgmlWeights {
  ggmlType: PackableGgmlType;
  rows: number;
  cols: number;
  /** Its bytes as the file has them. */
  data: Elements<'u8'>;
}

export interface GgmlBlock {
  /** The weights in one of ggml's blocks, and its size. */
  values: number;
  bytes: number;
  /** Of a code. */
  bits: number;
  /** The weights that share a scale. */
  blockSize: number;
}

/** The sizes of a ggml type, or nothing if `pack` does not take it. */
export function ggmlBlock(type: string): GgmlBlock | undefined {
  if (!Object.hasOwn(DESCRIPTIONS, type)) return undefined;
  const { bytes, bits, blockSize, coding } = DESCRIPTIONS[type as PackableGgmlType];
  return { values: isTwoLevel(coding) ? SUPERBLOCK : blockSize, bytes, bits, blockSize };
}

export function ggmlFormat(ggmlType: PackableGgmlType): Format {
  const { bits, blockSize, coding, offsets, levels }: Description = DESCRIPTIONS[ggmlType];
  const middle = levels ? -Math.min(...levels) : 2 ** (bits - 1);
  const table = levels?.map((level) => level + middle);
  const zeroPoint = offsets ? 0 : middle;
  return {
    ...{ ggmlType, bits, blockSize, coding, table, zeroPoint },
    offsetCoding: offsets && coding,
    largestCode: table ? Math.max(...table) : 2 ** bits - 1,
    // Sums of codes of up to 4 bits fit 16 bits as they are.
    centre: bits > 4 ? middle : zeroPoint,
  };
}

export function ggmlPackedLayout(prefix: string, rows: number, cols: number, given: unknown): PackedLayout {
  const type = checkChoice(`${prefix}ggmlType`, given, Object.keys(DESCRIPTIONS) as PackableGgmlType[]);
  const { values } = ggmlBlock(type)!;
  if (cols % values !== 0) throw outOfRange(`${prefix}cols`, `a multiple of ${values} for ${type}`, cols);
  return new PackedLayout(rows, cols, ggmlFormat(type));
}

export function checkGgml(runtime: Runtime, name: string, weights: GgmlWeights): WeightSource {
  const { ggmlType } = checkOptions(weights, ['ggmlType', 'rows', 'cols', 'data'], name);
  const [rows, cols] = [checkInteger(`${name}.rows`, weights.rows, 0), checkInteger(`${name}.cols`, weights.cols, 1)];
  const layout = ggmlPackedLayout(`${name}.`, rows, cols, ggmlType);
  const { values, bytes } = ggmlBlock(ggmlType)!;
  const formula = `rows × cols / ${values} blocks of ${bytes} bytes`;
  const data = sized(runtime, `${name}.data`, weights.data, 'u8', ((rows * cols) / values) * bytes, formula);
  return {
    layout,
    arrays: [data],
    packRows(runtime, first, count, target, panel) {
      const job = ggmlPackingRecord({
        type: GgmlCode[ggmlType],
        values,
        blockBytes: bytes,
        source: runtime.read(data.rows(rows, first, count)),
        rows: count,
        w: target.start + target.layout.places.record,
        firstPanel: panel,
      });
      runtime.share(
        Kernel.packGgml,
        job,
        Math.ceil(count / PANEL),
        PACKING_COST * PANEL * cols,
        GGML_PACK_SCRATCH_BYTES,
      );
    },
  };
}
