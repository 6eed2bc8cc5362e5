// compressed-tensors, which llm-compressor writes. "float-quantized" is FP8, and in "pack-quantized" both the signed codes and
// their zero points are stored with 2^(bits - 1) added:
//
//   weight_packed      I32 [N, K · bits / 32], packed along the inputs
//   weight_scale       [N, G]
//   weight_zero_point  I32 [N · bits / 32, G], packed along the outputs, unless it is symmetric
//   weight_g_idx       I32 [K], with the act-order "group"
//   weight_shape       [N, K]
import { UnsupportedError } from '../unsupported.js';
import {
  allow,
  ANY_MATRIX,
  type BytesOf,
  type CheckpointFormat,
  endingIn,
  FLOAT_TYPES,
  objectOf,
  type Parts,
  type Settings,
} from './format.js';
import { FP8, scaledFp8Layer } from './fp8.js';
import { groupedLayer, groupSizeOf, wordsByRow } from './grouped.js';
import { fieldOf, wordCount, wordsOf } from './values.js';

const NAME = 'compressed-tensors';
const FORMATS = ['pack-quantized', 'float-quantized'];

const schemesOf = (settings: Settings): Settings[] => Object.values(objectOf(settings.config_groups)).map(objectOf);

function shapeOf(parts: Parts, bytesOf: BytesOf): number[] {
  const part = parts.take('weight_shape', ['I64', 'I32'], [2]);
  const words = wordsOf(bytesOf(part));
  return [words[0], words[words.length / 2]];
}

function packedLayer(parts: Parts, settings: Settings) {
  const codes = parts.take('weight_packed', ['I32'], ANY_MATRIX);
  const [rows, words] = codes.shape;
  const scales = parts.take('weight_scale', FLOAT_TYPES, [rows, undefined]);
  const groups = scales.shape[1];
  const zeros = parts.optional('weight_zero_point', ['I32'], [undefined, groups]);
  const groupIndex = parts.optional('weight_g_idx', ['I32'], [undefined]);
  const storedShape = parts.optional('weight_shape', ['I64', 'I32'], [2]);

  // A scheme's targets are Python's regular expressions. The shapes tell which scheme it is without running those.
  const fitting = schemesOf(settings).flatMap((scheme) => {
    const { type = 'int', num_bits, group_size, symmetric = true } = objectOf(scheme.weights);
    const bits = Number(num_bits);
    const cols = parts.shape?.[1] ?? Math.floor((words * 32) / bits);
    const groupSize = Math.min(groupSizeOf(group_size, cols), cols);
    const fits = wordCount(cols, bits) === words && Math.ceil(cols / groupSize) === groups && !!symmetric === !zeros;
    return type === 'int' && fits ? [{ bits, cols, groupSize }] : [];
  });
  const choices = new Set(fitting.map((choice) => JSON.stringify(choice))).size;
  if (choices !== 1 && !parts.shape) return undefined;
  if (choices !== 1)
    throw new UnsupportedError(`the shapes of tensor ${codes.name} and its scales fit ${choices} of the config_groups`);
  const [{ bits, cols, groupSize }] = fitting;
  if (zeros) parts.take('weight_zero_point', ['I32'], [wordCount(rows, bits), groups]);
  if (groupIndex) parts.take('weight_g_idx', ['I32'], [cols]);

  return groupedLayer({
    ...{ name: NAME, rows, cols, bits, groupSize, scales, groupIndex },
    expected: { isSymmetric: !zeros, isReordered: !!groupIndex },
    words(bytesOf) {
      const shape = storedShape && shapeOf(parts, bytesOf).join(', ');
      if (shape && shape !== `${rows}, ${cols}`)
        throw new Error(`tensor ${storedShape.name} says [${shape}], not [${rows}, ${cols}]`);
      return wordsByRow(codes)(bytesOf);
    },
    zeroPoints(bytesOf) {
      if (!zeros) return () => 1 << (bits - 1);
      const packed = wordsOf(bytesOf(zeros));
      return (row, group) => fieldOf((index) => packed[index * groups + group], row, bits);
    },
  });
}

export const COMPRESSED_TENSORS: CheckpointFormat = {
  method: NAME,
  check(settings) {
    allow(NAME, settings, 'format', ...FORMATS, 'mixed-precision');
    allow(NAME, settings, 'quantization_status', 'compressed', 'frozen');
    for (const key of ['kv_cache_scheme', 'transform_config']) allow(NAME, settings, key);
    allow(`${NAME} sparsity_config`, objectOf(settings.sparsity_config), 'format', 'dense');
    for (const scheme of schemesOf(settings)) {
      const weights = objectOf(scheme.weights);
      allow(NAME, scheme, 'format', ...FORMATS);
      allow(NAME, scheme, 'output_activations');
      if (weights.type === 'float') allow(`${NAME} in floats`, weights, 'num_bits', 8);
      else {
        allow(NAME, scheme, 'input_activations');
        allow(NAME, weights, 'strategy', 'group', 'channel');
      }
    }
  },
  codesEnding: (part) => endingIn('weight_packed')(part) ?? FP8.codesEnding(part),
  layerOf(parts, settings) {
    if (!parts.optional('weight', ['F8_E4M3'])) return packedLayer(parts, settings);
    const tiles = schemesOf(settings).map((scheme) => objectOf(scheme.weights).block_structure);
    return scaledFp8Layer(parts, 'weight_scale', tiles.find(Array.isArray));
  },
  shapeOf,
};
