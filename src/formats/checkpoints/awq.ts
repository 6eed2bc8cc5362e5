// AWQ in the version "gemm", as AutoAWQ writes it. Codes and zero points have 4 bits, and both are packed along the outputs.
//
//   qweight  I32 [K, N / 8]
//   qzeros   I32 [G, N / 8]
//   scales   [G, N]
import { allow, ANY_MATRIX, type CheckpointFormat, endingIn, FLOAT_TYPES } from './format.js';
import { groupedLayer, groupSizeOf } from './grouped.js';
import { wordsOf } from './values.js';

/** A word's nibbles hold the outputs 0, 2, 4, 6, 1, 3, 5, 7. */
const shiftOf = (row: number): number => 16 * (row & 1) + 2 * (row & 6);

export const AWQ: CheckpointFormat = {
  method: 'awq',
  check(settings) {
    for (const key of ['version', 'format', 'checkpoint_format']) allow('AWQ', settings, key, 'gemm');
    allow('AWQ', settings, 'bits', 4);
    allow('AWQ', settings, 'zero_point', true);
    // Its other values choose a kernel for the same bytes.
    if (settings.backend === 'llm-awq') allow('AWQ', settings, 'backend');
  },
  codesEnding: endingIn('qweight'),
  layerOf(parts, settings) {
    const codes = parts.take('qweight', ['I32'], ANY_MATRIX);
    const [cols, stride] = codes.shape;
    const [rows, groupSize] = [8 * stride, groupSizeOf(settings.group_size ?? 128, cols)];
    const groups = Math.ceil(cols / groupSize);
    const scales = parts.take('scales', FLOAT_TYPES, [groups, rows]);
    const zeros = parts.take('qzeros', ['I32'], [groups, stride]);
    return groupedLayer({
      ...{ name: 'AWQ', rows, cols, bits: 4, groupSize, scales, areScalesTransposed: true },
      expected: { isSymmetric: false },
      words(bytesOf) {
        const words = wordsOf(bytesOf(codes));
        return (row, index) => {
          const shift = shiftOf(row);
          let word = 0;
          for (let col = Math.min(8 * index + 8, cols) - 1; col >= 8 * index; col--) {
            word = (word << 4) | ((words[col * stride + (row >> 3)] >> shift) & 15);
          }
          return word;
        };
      },
      zeroPoints(bytesOf) {
        const words = wordsOf(bytesOf(zeros));
        return (row, group) => (words[group * stride + (row >> 3)] >> shiftOf(row)) & 15;
      },
    });
  },
};
