// The work of the decoders in assembly/weights/, for one row of a matrix.
import { roundUp } from '../../common/multiples.js';
import { Coding, FLOAT_RUN, SMALLEST_BLOCK, SUPERBLOCK } from '../../generated/kernels.js';
import { isTwoLevel, type PackedLayout } from './layout.js';

export interface DecodingWork {
  flops: number;
  intOps: number;
}

export const hasOffsets = ({ format }: PackedLayout): boolean => format.offsetCoding !== undefined;

/** Whether the integer kernels move a part of the zero point into the offset. */
export const isCentred = ({ format }: PackedLayout): boolean =>
  format.zeroPoints === 'float' || format.centre !== format.zeroPoint;

/** Whether the integer kernels have offsets to add: the format's own, or that part of the zero point. */
export const hasCentredOffsets = (layout: PackedLayout): boolean => hasOffsets(layout) || isCentred(layout);

/** Turning the scales and the offsets into floats. */
export function scalesWork({ cols, blocks, format: { coding, offsetCoding } }: PackedLayout): DecodingWork {
  const flopsOf = (of: Coding | undefined) =>
    isTwoLevel(of) ? blocks + cols / SUPERBLOCK : of === Coding.f16 ? blocks : 0;
  return { flops: flopsOf(coding) + flopsOf(offsetCoding), intOps: coding === Coding.power ? blocks : 0 };
}

const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));

/** Turning the weights into floats for the float matmul. */
export function expansionWork(layout: PackedLayout): DecodingWork {
  const { cols } = layout;
  const { type, bits, blockSize, zeroPoints, groupIndex } = layout.format;
  if (type) return { flops: type === 'f16' ? cols : 0, intOps: 0 };
  const { flops, intOps } = scalesWork(layout);
  const [offset, fraction] = [hasOffsets(layout) ? 1 : 0, zeroPoints === 'float' ? 1 : 0];
  if (groupIndex) return { flops: flops + cols * (2 + offset + fraction), intOps };
  if (!zeroPoints || (!fraction && bits < 8)) {
    return { flops: flops + cols * (1 + offset), intOps: intOps + roundUp(cols, SMALLEST_BLOCK) };
  }
  // A float zero point is put together again wherever a run or a block starts.
  const sharedStarts = Math.ceil(cols / ((FLOAT_RUN * blockSize) / greatestDivisor(FLOAT_RUN, blockSize)));
  const starts = layout.blocks + Math.ceil(cols / FLOAT_RUN) - sharedStarts;
  return { flops: flops + cols * (2 + offset) + fraction * starts, intOps };
}
