// torchao's IntxUnpackedToInt8Tensor, as transformers saves it. Its width and groups are JSON in the file's metadata.
//
//   _weight_qdata       I8 [N, K], one signed code a byte
//   _weight_scale       [N, G]
//   _weight_zero_point  I8 [N, G]
import { UnsupportedError } from '../unsupported.js';
import { allow, ANY_MATRIX, type CheckpointFormat, endingIn, FLOAT_TYPES, objectOf, type Parts } from './format.js';
import { groupedLayer, widthFor } from './grouped.js';

const signed = ({ buffer, byteOffset, length }: Uint8Array) => new Int8Array(buffer, byteOffset, length);

function describeTensor({ stem, metadata }: Parts): { bits: number; groupSize: number } {
  let tensor;
  try {
    tensor = objectOf(JSON.parse(metadata[`${stem}weight`]));
  } catch {
    throw new UnsupportedError(`the file's metadata has no JSON that describes torchao's ${stem}weight`);
  }
  if (tensor._type !== 'IntxUnpackedToInt8Tensor')
    throw new UnsupportedError(`torchao's ${String(tensor._type)} is not supported, only IntxUnpackedToInt8Tensor`);
  const data = objectOf(tensor._data);
  allow('torchao', data, 'activation_quantization');
  const block = objectOf(data.block_size);
  const [blockRows, groupSize] = (block._data ?? block) as number[];
  const bits = Number(/^int([1-8])$/.exec(String(objectOf(data.target_dtype)._data))?.[1]);
  if (blockRows === 1 && bits) return { bits, groupSize };
  throw new UnsupportedError(
    `torchao with ${JSON.stringify(data)} is not supported, only groups of a row in int1 to int8`,
  );
}

export const TORCHAO: CheckpointFormat = {
  method: 'torchao',
  check() {},
  codesEnding: endingIn('_weight_qdata'),
  layerOf(parts) {
    const { bits: ownBits, groupSize } = describeTensor(parts);
    const codes = parts.take('_weight_qdata', ['I8'], ANY_MATRIX);
    const [rows, cols] = codes.shape;
    const groups = Math.ceil(cols / groupSize);
    const scales = parts.take('_weight_scale', FLOAT_TYPES, [rows, groups]);
    const zeros = parts.take('_weight_zero_point', ['I8'], [rows, groups]);
    const bits = widthFor(ownBits);
    const [middle, perWord] = [1 << (bits - 1), 32 / bits];
    return groupedLayer({
      ...{ name: 'torchao', rows, cols, bits, groupSize, scales },
      expected: { isSymmetric: false },
      words(bytesOf) {
        const values = signed(bytesOf(codes));
        return (row, index) => {
          let word = 0;
          for (let col = Math.min(perWord * (index + 1), cols) - 1; col >= perWord * index; col--) {
            const code = values[row * cols + col] + middle;
            if (code >> bits) throw new Error(`tensor ${codes.name} is damaged: ${code - middle} is no int${ownBits}`);
            word = (word << bits) | code;
          }
          return word;
        };
      },
      zeroPoints(bytesOf) {
        const values = signed(bytesOf(zeros));
        return (row, group) => values[row * groups + group] + middle;
      },
    });
  },
};
