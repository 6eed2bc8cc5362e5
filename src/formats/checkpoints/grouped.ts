// What the integer formats share: weight = (code - zeroPoint) · scale + offset, with those three for each group of columns.
import { roundUp } from '../../common/multiples.js';
import {
  BIT_WIDTHS,
  type Bits,
  type BlockQuantized,
  codeBytesPerRow,
  MAX_BLOCK_SIZE,
} from '../../encodings/block-quantized.js';
import { packZeroPoints } from '../../encodings/codes.js';
import { isCode } from '../importers/grouped-matrix.js';
import { UnsupportedError } from '../unsupported.js';
import type { BytesOf, Layer, Part } from './format.js';
import { fieldOf, floatsOf, halvesOf, wordCount, wordsOf } from './values.js';

export interface Grouped {
  /** The format's name. */
  name: string;
  rows: number;
  cols: number;
  /** Of a code, from 1 to 8. */
  bits: number;
  /** `cols` or more is one group a row. */
  groupSize: number;
  scales: Part;
  /** The scales and offsets are [G, N], and not [N, G]. */
  areScalesTransposed?: boolean;
  offsets?: Part;
  /** The group of each column. */
  groupIndex?: Part;
  /** What the settings promise. They decide the size that is planned, and the values decide what is packed. */
  expected: { isSymmetric: boolean; isReordered?: boolean };
  /** A row's codes are a stream of words. */
  words(bytesOf: BytesOf): (row: number, index: number) => number;
  zeroPoints(bytesOf: BytesOf): (row: number, group: number) => number;
}

const BLOCK_MULTIPLE = 16;

/** The narrowest width that `pack` takes and that holds such codes. */
export const widthFor = (bits: number): Bits => BIT_WIDTHS.find((width) => width >= bits)!;

function blockSizeOf({ name, cols, groupSize }: Grouped): number {
  const size = groupSize >= cols ? roundUp(cols, BLOCK_MULTIPLE) : groupSize;
  if (size % BLOCK_MULTIPLE === 0 && size <= MAX_BLOCK_SIZE) return size;
  throw new UnsupportedError(
    `${name} with a group size of ${groupSize} is not supported, only multiples of ${BLOCK_MULTIPLE} up to ${MAX_BLOCK_SIZE}`,
  );
}

function readCodes(grouped: Grouped, bytesOf: BytesOf, first: number, q: Omit<BlockQuantized, 'data' | 'scales'>) {
  const { cols, bits } = grouped;
  const rowWords = codeBytesPerRow(q) / 4;
  const words = new Int32Array(q.rows * rowWords);
  const word = grouped.words(bytesOf);
  const filled = wordCount(cols, bits);
  for (let row = 0, at = 0; row < q.rows; row++, at += rowWords) {
    if (bits === q.bits) {
      for (let index = 0; index < filled; index++) words[at + index] = word(first + row, index);
      continue;
    }
    const ofRow = (index: number) => word(first + row, index);
    for (let col = 0; col < cols; col++)
      words[at + ((col * q.bits) >>> 5)] |= fieldOf(ofRow, col, bits) << (col * q.bits);
  }
  return new Uint8Array(words.buffer);
}

/** Undefined where each column is in the group that its place implies. Some writers mark that with -1 throughout. */
function readGroupIndex({ groupIndex: part, groupSize }: Grouped, bytesOf: BytesOf, groups: number) {
  const index = part && wordsOf(bytesOf(part)).slice();
  if (
    !index ||
    index.every((group, col) => group === Math.floor(col / groupSize)) ||
    index.every((group) => group === -1)
  )
    return undefined;
  const stray = index.find((group) => group < 0 || group >= groups);
  if (stray !== undefined) throw new Error(`tensor ${part.name} is damaged: it names group ${stray} of ${groups}`);
  return index;
}

/** All slabs of a matrix must store them in one way, so it is the smallest way that holds every one. */
function zeroPointForm(grouped: Grouped, bytesOf: BytesOf, groups: number, bits: Bits) {
  const zeroPoint = grouped.zeroPoints(bytesOf);
  let form: 'packed' | undefined;
  for (let group = 0; group < groups; group++) {
    for (let row = 0; row < grouped.rows; row++) {
      const value = zeroPoint(row, group);
      if (value === 1 << (bits - 1)) continue;
      if (!isCode(value, bits)) return 'float';
      form = 'packed';
    }
  }
  return form;
}

export function groupedLayer(grouped: Grouped): Layer {
  const { name, rows, cols, scales, offsets, expected } = grouped;
  if (!(Number.isInteger(grouped.bits) && grouped.bits >= 1 && grouped.bits <= 8))
    throw new UnsupportedError(`${name} with codes of ${grouped.bits} bits is not supported, only up to 8`);
  const [bits, blockSize] = [widthFor(grouped.bits), blockSizeOf(grouped)];
  const groups = Math.ceil(cols / blockSize);
  const halfScales = scales.type === 'F16';
  const zeroPoints = expected.isSymmetric && bits === grouped.bits ? undefined : 'packed';
  return {
    type: `${name} int${grouped.bits}`,
    rows,
    cols,
    blocks: { bits, blockSize, halfScales, zeroPoints, offsets: !!offsets, groupIndex: !!expected.isReordered },
    open(bytesOf) {
      const groupIndex = readGroupIndex(grouped, bytesOf, groups);
      const form = zeroPointForm(grouped, bytesOf, groups, bits);
      return (first, count) => {
        const shape = { rows: count, cols, bits, blockSize };
        function fill<Values extends Float32Array | Uint16Array>(
          to: Values,
          value: (row: number, group: number) => number,
        ) {
          for (let row = 0, at = 0; row < count; row++) {
            for (let group = 0; group < groups; group++) to[at++] = value(first + row, group);
          }
          return to;
        }
        const perGroup = (at: (index: number) => number) => (row: number, group: number) =>
          at(grouped.areScalesTransposed ? group * rows + row : row * groups + group);
        const floats = (part: Part) => fill(new Float32Array(count * groups), perGroup(floatsOf(part, bytesOf)));
        const halves = halfScales && halvesOf(bytesOf(scales));
        const zeroPoint = grouped.zeroPoints(bytesOf);
        return {
          ...shape,
          data: readCodes(grouped, bytesOf, first, shape),
          scales: halves
            ? fill(
                new Uint16Array(count * groups),
                perGroup((index) => halves[index]),
              )
            : floats(scales),
          ...(form === 'packed' && {
            zeroPoints: packZeroPoints(shape, (row, group) => zeroPoint(first + row, group)),
          }),
          ...(form === 'float' && { zeroPoints: fill(new Float32Array(count * groups), zeroPoint) }),
          ...(offsets && { offsets: floats(offsets) }),
          ...(groupIndex && { groupIndex }),
        };
      };
    },
  };
}

/** For codes that are [N, words]. */
export const wordsByRow = (codes: Part) => (bytesOf: BytesOf) => {
  const [words, stride] = [wordsOf(bytesOf(codes)), codes.shape[1]];
  return (row: number, index: number) => words[row * stride + index];
};

/** A setting's group size, where -1 or none is a whole row. */
export const groupSizeOf = (setting: unknown, cols: number): number =>
  typeof setting === 'number' && setting > 0 ? setting : cols;
