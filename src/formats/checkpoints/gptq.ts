// GPTQ, as AutoGPTQ and GPTQModel write it.
//
//   qweight  I32 [K · bits / 32, N], packed along the inputs
//   qzeros   I32 [G, N · bits / 32], packed along the outputs. Format "gptq" stores each less one, and "gptq_v2" as it is.
//   scales   [G, N]
//   g_idx    I32 [K], the group of each input, which act-order leaves unsorted
import { UnsupportedError } from '../unsupported.js';
import {
  allow,
  ANY_MATRIX,
  type CheckpointFormat,
  checkShape,
  endingIn,
  FLOAT_TYPES,
  objectOf,
  type Settings,
} from './format.js';
import { groupedLayer, groupSizeOf } from './grouped.js';
import { fieldOf, wordCount, wordsOf } from './values.js';

const WIDTHS = [2, 3, 4, 8];

const formatsOf = (settings: Settings) =>
  new Set(
    [settings.checkpoint_format, settings.format].flatMap((name) =>
      typeof name === 'string' ? name.toLowerCase() : [],
    ),
  );

/**
 * Reads zero point `row` of a group. One that was 0 does not fit "less one", and the two libraries differ over it. AutoGPTQ
 * adds 1 to each field, and so reads all ones as 2^bits. GPTQModel lets it borrow from the next field of its word, and undoes
 * that by adding to the whole word; at 3 bits it lets each field wrap.
 */
function zeroPointReader(settings: Settings, bits: number): (word: (index: number) => number, row: number) => number {
  if (formatsOf(settings).has('gptq_v2')) return (word, row) => fieldOf(word, row, bits);
  const isByGptqModel = /gptqmodel/i.test(JSON.stringify(objectOf(settings.meta).quantizer ?? ''));
  if (!isByGptqModel) return (word, row) => fieldOf(word, row, bits) + 1;
  if (bits === 3) return (word, row) => (fieldOf(word, row, bits) + 1) % 8;
  const ones = 0xffffffff / (2 ** bits - 1);
  return (word, row) => fieldOf((index) => (word(index) + ones) | 0, row, bits);
}

export const GPTQ: CheckpointFormat = {
  method: 'gptq',
  padsBiases: true,
  check(settings) {
    for (const key of ['checkpoint_format', 'format']) allow('GPTQ', settings, key, 'gptq', 'gptq_v2');
    if (formatsOf(settings).size > 1)
      throw new UnsupportedError('GPTQ whose checkpoint_format and format differ is not supported');
    allow('GPTQ', settings, 'bits', ...WIDTHS);
    allow('GPTQ', settings, 'is_marlin_format', false);
    allow('GPTQ', settings, 'pack_dtype', 'int32');
    for (const key of ['adapter', 'rotation']) allow('GPTQ', settings, key);
  },
  codesEnding: endingIn('qweight'),
  layerOf(parts, settings) {
    const codes = parts.take('qweight', ['I32'], ANY_MATRIX);
    const rows = codes.shape[1];
    const scales = parts.take('scales', FLOAT_TYPES, [undefined, rows]);
    const groups = scales.shape[0];
    const zeros = parts.take('qzeros', ['I32'], [groups, undefined]);
    // The setting `dynamic` gives layers widths and groups of their own, and the shapes tell which.
    const bits = WIDTHS.find((width) => wordCount(rows, width) === zeros.shape[1]) ?? Number(settings.bits ?? 4);
    checkShape(zeros, [groups, wordCount(rows, bits)]);
    const groupIndex = parts.optional('g_idx', ['I32'], [undefined]);
    const cols = groupIndex?.shape[0] ?? Math.floor((codes.shape[0] * 32) / bits);
    checkShape(codes, [wordCount(cols, bits), rows]);
    const sizes = [settings, ...Object.values(objectOf(settings.dynamic))].map((own) =>
      groupSizeOf(objectOf(own).group_size ?? settings.group_size, cols),
    );
    const fitting = new Set(
      sizes.map((size) => Math.min(size, cols)).filter((size) => Math.ceil(cols / size) === groups),
    );
    const [groupSize = sizes[0]] = fitting;
    checkShape(scales, [Math.ceil(cols / groupSize), rows]);
    if (!groupIndex && (settings.desc_act || fitting.size > 1)) parts.take('g_idx', ['I32']);

    const zeroPointOf = zeroPointReader(settings, bits);
    return groupedLayer({
      ...{ name: 'GPTQ', rows, cols, bits, groupSize, scales, groupIndex, areScalesTransposed: true },
      expected: {
        isSymmetric: settings.sym === true,
        isReordered: !!settings.desc_act && !settings.static_groups && groups > 1,
      },
      words(bytesOf) {
        const words = wordsOf(bytesOf(codes));
        return (row, index) => words[index * rows + row];
      },
      zeroPoints(bytesOf) {
        const words = wordsOf(bytesOf(zeros));
        return (row, group) => zeroPointOf((index) => words[group * zeros.shape[1] + index], row);
      },
    });
  },
};
