// How an int8 matmul runs on this device: in which form of assembly/matmul/dot.ts, on which micro-kernel of kinds.ts there, and in
// what pieces.
import { roundUp } from '../../../common/multiples.js';
import {
  Coding,
  DotForm,
  HighCodes,
  Kind,
  KIND_BITS,
  SLICE_HEADER,
  SUPERBLOCK,
  Trait,
} from '../../../generated/kernels.js';
import type { Forms } from '../../runtime/forms.js';
import { isTwoLevel, type PackedLayout } from '../../weights/layout.js';
import { hasCentredOffsets, hasOffsets, isCentred } from '../../weights/work.js';
import type { MatmulShape } from './product.js';

interface MicroKernel {
  kind: Kind;
  /** What the matrix needs of it. */
  traits: number;
}

export interface Plan extends MicroKernel {
  form: DotForm;
  /** 0x80 where codes of 8 bits become signed. */
  flip: number;
  /** The most activation rows of a pass. */
  tileRows: number;
  runBlocks: number;
  /** Of one prepared row of activations: in a whole run, and in all. */
  runBytes: number;
  rowBytes: number;
}

/** Unpacked codes share the L1 cache with the activations that pass by them. */
const TILE_RUN_BYTES = 1024;
const KINDS = Object.values(Kind);

/** The way in which a kernel reads each coding as it is stored: without offsets, and with them. */
const STORED_WAYS: Partial<Record<Coding, [Trait, Trait]>> = {
  [Coding.f32]: [Trait.floats, Trait.floatsAndOffsets],
  [Coding.f16]: [Trait.halves, Trait.halvesAndOffsets],
  [Coding.halfTimesByte]: [Trait.factors, Trait.factorsAndOffsets],
};

export const takesBytes = (form: DotForm): boolean => form === DotForm.byte16 || form === DotForm.byte32;
export const isNarrow = (form: DotForm): boolean => form === DotForm.short || form === DotForm.byte16;
/** The width of the codes that a kernel streams, or 0 for a tile. */
export const bitsOf = (kind: Kind): number => Math.floor(kind / KIND_BITS);

/** Whether half a slice of the largest products fits 16 bits. */
function fitsNarrow({ sliceColumns, format }: PackedLayout, largestActivation: number): boolean {
  const { largestCode, centre, zeroPoints } = format;
  const largestWeight = zeroPoints ? largestCode : Math.max(centre, largestCode - centre);
  return (sliceColumns / 2) * largestActivation * largestWeight < 2 ** 15;
}

function formOf(layout: PackedLayout, byRow: boolean, onTiles: boolean, { isRelaxed, dot, highCodes }: Forms): DotForm {
  if (!isRelaxed) {
    // The short form needs activations of one byte, which a row's zero point rules out. In a stream it saves a mask on any CPU.
    const prefersShort = !byRow && (dot === DotForm.short || !onTiles);
    return prefersShort && fitsNarrow(layout, 127) ? DotForm.short : DotForm.wide;
  }
  // A row's zero point needs the sums of the codes, which only unpacking has time for.
  if (byRow && !onTiles) return DotForm.wide;
  if (layout.format.largestCode > 127) {
    const isExact = highCodes === HighCodes.signedNarrow ? !byRow : highCodes !== HighCodes.unusable;
    if (isExact) return DotForm.byte32;
    return onTiles ? DotForm.wide : DotForm.magnitudes;
  }
  return dot === DotForm.byte32 || fitsNarrow(layout, byRow ? 128 : 127) ? dot : DotForm.wide;
}

/** The way in which a kernel can take the scales of a matrix as they are stored, or 0 if they must be decoded for it. */
function storedWayOf(layout: PackedLayout, kind: Kind): number {
  const { coding, offsetCoding = coding, zeroPoints } = layout.format;
  const way = STORED_WAYS[coding]?.[+hasOffsets(layout)] ?? 0;
  const centres = (kind & Trait.centres) !== 0 && hasOffsets(layout) && coding !== Coding.f32;
  return offsetCoding === coding && zeroPoints !== 'float' && centres === isCentred(layout) ? kind & way : 0;
}

/** The first row of the table for codes of this width that has all that the matrix needs. */
function findKernel(layout: PackedLayout, bits: number, otherNeeds: number): MicroKernel | undefined {
  const { blockSize, coding, zeroPoints } = layout.format;
  const needs =
    otherNeeds |
    (zeroPoints ? Trait.zeros : 0) |
    (layout.sliceColumns === 32 ? Trait.wholeSlices : Trait.halfSlices) |
    (blockSize > layout.sliceColumns ? Trait.longBlocks : 0);
  for (const kind of KINDS) {
    if (bitsOf(kind) !== bits || (kind & needs) !== needs) continue;
    const way = storedWayOf(layout, kind);
    // Halves too are decoded first, if the matrix turns out to hold odd ones.
    if (kind & Trait.floats || (way && coding !== Coding.f16)) return { kind, traits: needs | way };
  }
  return undefined;
}

/** A format with no stream of its own is unpacked for that of 8 bits. */
function streamOf(layout: PackedLayout, flip: number, wantsSweeps: boolean): MicroKernel {
  const { bits, table } = layout.format;
  const needs = flip ? Trait.flips : 0;
  const find = (more: number) => (table ? undefined : findKernel(layout, bits, needs | more));
  return (wantsSweeps ? find(Trait.sweeps) : undefined) ?? find(0) ?? findKernel(layout, 8, needs)!;
}

function tileOf(layout: PackedLayout, byRow: boolean): MicroKernel {
  const offsets = hasCentredOffsets(layout) ? Trait.floatsAndOffsets : 0;
  return findKernel(layout, 0, offsets | (byRow ? Trait.rowZeros : 0))!;
}

const isUnpackedFor = (kind: Kind, { format }: PackedLayout): boolean => !!format.table || bitsOf(kind) !== format.bits;

/** `isBuilt` of kinds.ts compiles a kernel for each answer. More than two rows need sweeps, or the registers of a tile of four. */
function mostStreamedRows(layout: PackedLayout, form: DotForm, kind: Kind, forms: Forms): number {
  if (!(kind & Trait.twoRows) || isUnpackedFor(kind, layout) || form === DotForm.wide) return 1;
  if (form === DotForm.short) return bitsOf(kind) === 4 ? 2 : 1;
  if (kind & Trait.sweeps) return 4;
  return kind & Trait.fourRows && takesBytes(form) ? forms.tileRows : 2;
}

function makePlan(onTiles: boolean, layout: PackedLayout, byRow: boolean, forms: Forms): Plan {
  const { storedCols: cols, blocks, sliceColumns, format } = layout;
  const form = formOf(layout, byRow, onTiles, forms);
  const flip = form === DotForm.byte32 && format.largestCode > 127 && forms.highCodes !== HighCodes.unsigned ? 0x80 : 0;
  const wantsSweeps = form === DotForm.byte16 && forms.tileRows === 2;
  const { kind, traits } = onTiles ? tileOf(layout, byRow) : streamOf(layout, flip, wantsSweeps);
  const codeBytes = takesBytes(form) ? 1 : 2;
  const runs = onTiles ? Math.ceil((cols * codeBytes) / TILE_RUN_BYTES) : 1;
  const runBlocks = roundUp(blocks / runs, isTwoLevel(format.coding) ? SUPERBLOCK / format.blockSize : 1);
  const bytesOf = (columns: number) => Math.ceil(columns / sliceColumns) * (SLICE_HEADER + sliceColumns * codeBytes);
  return {
    form,
    kind,
    traits,
    flip,
    tileRows: onTiles ? forms.tileRows : mostStreamedRows(layout, form, kind, forms),
    runBlocks,
    runBytes: bytesOf(runBlocks * format.blockSize),
    rowBytes: bytesOf(cols),
  };
}

/** A call asks several times, and a small one would feel it. */
const knownPlans = new WeakMap<PackedLayout, { forms: Forms; plans: Plan[] }>();

function planOn(onTiles: boolean, layout: PackedLayout, byRow: boolean, forms: Forms): Plan {
  let known = knownPlans.get(layout);
  if (known?.forms !== forms) knownPlans.set(layout, (known = { forms, plans: [] }));
  return (known.plans[2 * +onTiles + +byRow] ??= makePlan(onTiles, layout, byRow, forms));
}

/** From this many rows on, the tiles save more than unpacking the weights for them costs. `npm run bench:sweep` shows where. */
function leastTiledRows(layout: PackedLayout, byRow: boolean, forms: Forms): number {
  const { form, kind, flip, tileRows } = planOn(false, layout, byRow, forms);
  const hasSlowerForm = form === DotForm.wide && takesBytes(formOf(layout, byRow, true, forms));
  if (isUnpackedFor(kind, layout) || hasSlowerForm) return 2;
  if (tileRows === 1) return 6;
  // Such a stream has next to nothing to decode.
  if (bitsOf(kind) === 8 && !flip) return 13;
  if (kind & Trait.sweeps) return 8;
  return tileRows === 2 ? 7 : 9;
}

export const isTiled = ({ m, layout, leader = layout, activations }: MatmulShape, forms: Forms): boolean =>
  m > 1 && m >= leastTiledRows(leader, activations === 'int8-row', forms);

export const planOf = (shape: MatmulShape, forms: Forms): Plan =>
  planOn(isTiled(shape, forms), shape.layout, shape.activations === 'int8-row', forms);

/** Whether two products of one x can read the same prepared activations. */
export function preparesAlike(a: MatmulShape, b: MatmulShape, forms: Forms): boolean {
  const [first, second] = [a.layout.format, b.layout.format];
  const [firstPlan, secondPlan] = [planOf(a, forms), planOf(b, forms)];
  return (
    // Each sorts them by groups of its own.
    !first.groupIndex &&
    !second.groupIndex &&
    first.blockSize === second.blockSize &&
    first.centre === second.centre &&
    !first.zeroPoints === !second.zeroPoints &&
    a.layout.sliceColumns === b.layout.sliceColumns &&
    bitsOf(firstPlan.kind) === bitsOf(secondPlan.kind) &&
    firstPlan.form === secondPlan.form &&
    firstPlan.flip === secondPlan.flip &&
    firstPlan.runBlocks === secondPlan.runBlocks
  );
}
