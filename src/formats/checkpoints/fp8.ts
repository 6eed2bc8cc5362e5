// Floats of 8 bits with a scale for each tile, which are read as the floats that they stand for.
//
//   weight            F8_E4M3 [N, K]
//   weight_scale_inv  one for each tile of weight_block_size, or one in all. Despite its name, it multiplies.
import {
  allow,
  ANY_MATRIX,
  type CheckpointFormat,
  checkShape,
  endingIn,
  FLOAT_TYPES,
  type Layer,
  type Parts,
} from './format.js';
import { countOf, floatsOf } from './values.js';

/** A sign, 4 bits of exponent and 3 of fraction. It has no infinity, and all ones is NaN. */
function decode(byte: number): number {
  const [exponent, fraction] = [(byte >> 3) & 15, byte & 7];
  if ((byte & 127) === 127) return NaN;
  return (byte >> 7 ? -1 : 1) * (exponent ? (8 + fraction) * 2 ** (exponent - 10) : fraction * 2 ** -9);
}

/** Without `tile`, a scale is for the whole matrix, for a row, or for one of equal parts of a row. */
export function scaledFp8Layer(parts: Parts, scaleEnding: string, tile: unknown): Layer {
  const codes = parts.take('weight', ['F8_E4M3'], ANY_MATRIX);
  const [rows, cols] = codes.shape;
  const scales = parts.take(scaleEnding, FLOAT_TYPES);
  // They are for rounding activations to FP8, which is never done here.
  for (const ending of ['input_scale', 'activation_scale']) parts.optional(ending, FLOAT_TYPES);
  const isSingle = countOf(scales) === 1;
  const ofRows = [1, Math.ceil(cols / scales.shape[1])];
  const [tileRows, tileCols] = isSingle ? [rows, cols] : Array.isArray(tile) ? (tile as number[]) : ofRows;
  const across = Math.ceil(cols / tileCols);
  if (!isSingle) checkShape(scales, [Math.ceil(rows / tileRows), across]);
  return {
    type: 'FP8',
    rows,
    cols,
    open(bytesOf) {
      const levels = Float32Array.from({ length: 256 }, (_, byte) => decode(byte));
      return (first, count) => {
        const [bytes, scaleAt, data] = [bytesOf(codes), floatsOf(scales, bytesOf), new Float32Array(count * cols)];
        for (let row = first, at = 0; row < first + count; row++) {
          for (let part = 0, col = 0; part < across; part++) {
            const scale = scaleAt(Math.floor(row / tileRows) * across + part);
            for (const end = Math.min(col + tileCols, cols); col < end; col++)
              data[at++] = levels[bytes[row * cols + col]] * scale;
          }
        }
        return { rows: count, cols, data };
      };
    },
  };
}

export const FP8: CheckpointFormat = {
  method: 'fp8',
  check(settings) {
    allow('FP8', settings, 'fmt', 'e4m3');
    allow('FP8', settings, 'activation_scheme', 'dynamic', 'static');
  },
  codesEnding: endingIn('weight', 'F8_E4M3', 'F8_E5M2'),
  layerOf(parts, settings) {
    const ending = parts.optional('weight_scale', FLOAT_TYPES) ? 'weight_scale' : 'weight_scale_inv';
    return scaledFp8Layer(parts, ending, settings.weight_block_size);
  },
};
