// MLX in the mode "affine": weight = code · scale + bias.
//
//   weight          U32 [N, K · bits / 32], packed along the inputs
//   scales, biases  [N, G]
import { allow, ANY_MATRIX, type CheckpointFormat, endingIn, FLOAT_TYPES, objectOf } from './format.js';
import { groupedLayer, wordsByRow } from './grouped.js';

export const MLX: CheckpointFormat = {
  method: 'mlx',
  check(settings) {
    for (const own of [settings, ...Object.values(settings)]) allow('MLX', objectOf(own), 'mode', 'affine');
  },
  codesEnding: endingIn('weight', 'U32'),
  layerOf(parts, settings) {
    const own = { ...settings, ...objectOf(settings[parts.stem.slice(0, -1)]) };
    const [bits, groupSize] = [Number(own.bits ?? 4), Number(own.group_size ?? 64)];
    const codes = parts.take('weight', ['U32'], ANY_MATRIX);
    const [rows, cols] = [codes.shape[0], (codes.shape[1] * 32) / bits];
    const [scales, offsets] = ['scales', 'biases'].map((name) =>
      parts.take(name, FLOAT_TYPES, [rows, cols / groupSize]),
    );
    return groupedLayer({
      ...{ name: 'MLX', rows, cols, bits, groupSize, scales, offsets },
      expected: { isSymmetric: false },
      words: wordsByRow(codes),
      zeroPoints: () => () => 0,
    });
  },
};
