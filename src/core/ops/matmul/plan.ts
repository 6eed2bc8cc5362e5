// How an int8 matmul runs on this device: which form of assembly/matmul/dot.ts, and in what pieces.
import { roundUp } from '../../../common/multiples.js';
import { Coding, DotForm, HighCodes, SLICE_HEADER, SUPERBLOCK } from '../../../generated/kernels.js';
import type { Forms } from '../../runtime/forms.js';
import { isTwoLevel, type PackedLayout } from '../../weights/layout.js';
import { isTiled, type MatmulShape } from './product.js';

export interface Plan {
  form: DotForm;
  /** 0x80 where codes of 8 bits become signed. */
  flip: number;
  tileRows: number;
  runBlocks: number;
  /** Of one prepared row of activations: in a whole run, and in all. */
  runBytes: number;
  rowBytes: number;
}

/** Unpacked codes share the L1 cache with the activations that pass by them. */
const TILE_RUN_BYTES = 1024;
const UNPACKED_ROW_RUN = 256;
/** For rare formats the one-row kernel stops to have this many blocks' scales decoded. Longer stops let the streams from memory run dry. */
const DECODED_BLOCKS = 16;
const LONGEST_ROW_RUN = 4096;

export const takesBytes = (form: DotForm): boolean => form === DotForm.byte16 || form === DotForm.byte32;
export const isNarrow = (form: DotForm): boolean => form === DotForm.short || form === DotForm.byte16;

/** The width of the codes that the one-row kernel reads. Rare formats are unpacked into bytes for it. */
export const rowKernelBits = ({ format: { bits, table } }: PackedLayout): number => (table || bits === 3 ? 8 : bits);

/** Whether half a slice of the largest products fits 16 bits. */
function fitsNarrow({ sliceColumns, format }: PackedLayout, largestActivation: number): boolean {
  const { largestCode, centre, zeroPoints } = format;
  const largestWeight = zeroPoints ? largestCode : Math.max(centre, largestCode - centre);
  return (sliceColumns / 2) * largestActivation * largestWeight < 2 ** 15;
}

function formOf(shape: MatmulShape, { isRelaxed, dot, highCodes }: Forms): DotForm {
  const { layout } = shape;
  const byRow = shape.activations === 'int8-row';
  if (!isRelaxed) {
    // The short form needs activations of one byte, which a row's zero point rules out. With one row it saves a mask on any CPU.
    const prefersShort = !byRow && (dot === DotForm.short || !isTiled(shape));
    return prefersShort && fitsNarrow(layout, 127) ? DotForm.short : DotForm.wide;
  }
  // A row's zero point needs the sums of the codes, which only unpacking has time for.
  if (byRow && !isTiled(shape)) return DotForm.wide;
  if (layout.format.largestCode > 127) {
    if (highCodes !== HighCodes.unusable) return DotForm.byte32;
    return isTiled(shape) ? DotForm.wide : DotForm.magnitudes;
  }
  return dot === DotForm.byte32 || fitsNarrow(layout, byRow ? 128 : 127) ? dot : DotForm.wide;
}

function rowRunOf(layout: PackedLayout): number {
  const { bits, blockSize, coding, zeroPoints } = layout.format;
  if (rowKernelBits(layout) !== bits) return UNPACKED_ROW_RUN;
  const isDecoded = coding === Coding.halfTimesNibble || zeroPoints === 'float';
  return isDecoded ? Math.min(DECODED_BLOCKS * blockSize, LONGEST_ROW_RUN) : LONGEST_ROW_RUN;
}

export function planOf(shape: MatmulShape, forms: Forms): Plan {
  const { layout } = shape;
  const { cols, blocks, sliceColumns, format } = layout;
  const form = formOf(shape, forms);
  const codeBytes = takesBytes(form) ? 1 : 2;
  const runs = Math.ceil(cols / (isTiled(shape) ? TILE_RUN_BYTES / codeBytes : rowRunOf(layout)));
  const runBlocks = roundUp(blocks / runs, isTwoLevel(format.coding) ? SUPERBLOCK / format.blockSize : 1);
  const bytesOf = (columns: number) => Math.ceil(columns / sliceColumns) * (SLICE_HEADER + sliceColumns * codeBytes);
  return {
    form,
    flip: form === DotForm.byte32 && format.largestCode > 127 && forms.highCodes === HighCodes.signed ? 0x80 : 0,
    tileRows: isTiled(shape) ? forms.tileRows : 1,
    runBlocks,
    runBytes: bytesOf(runBlocks * format.blockSize),
    rowBytes: bytesOf(cols),
  };
}

/** Whether two products of one x can read the same prepared activations. */
export function preparesAlike(a: MatmulShape, b: MatmulShape, forms: Forms): boolean {
  const [first, second] = [a.layout.format, b.layout.format];
  const [firstPlan, secondPlan] = [planOf(a, forms), planOf(b, forms)];
  return (
    first.blockSize === second.blockSize &&
    first.centre === second.centre &&
    !first.zeroPoints === !second.zeroPoints &&
    a.layout.sliceColumns === b.layout.sliceColumns &&
    rowKernelBits(a.layout) === rowKernelBits(b.layout) &&
    firstPlan.form === secondPlan.form &&
    firstPlan.flip === secondPlan.flip &&
    firstPlan.runBlocks === secondPlan.runBlocks
  );
}
