// bitsandbytes in 4 bits, NF4 or FP4, which is read as the floats that it stands for: weight = quant_map[code] · absmax.
//
//   weight              U8 [N · K / 2, 1], the first code of a byte in its high nibble
//   weight.quant_map    the 16 levels
//   weight.absmax       one for each block of the flattened matrix. With double quantization it is a byte b, which stands for
//                       nested_quant_map[b] · nested_absmax + nested_offset, with a nested_absmax for each nested block.
//   weight.quant_state.bitsandbytes__nf4  JSON: the shape, both block sizes and the offset
import { allow, type BytesOf, type CheckpointFormat, endingIn, objectOf, type Part, type Parts } from './format.js';
import { countOf, floatsOf } from './values.js';

function stateOf(parts: Parts): Part {
  const ending = (type: string) => `weight.quant_state.bitsandbytes__${type}`;
  return parts.optional(ending('fp4'), ['U8']) ?? parts.take(ending('nf4'), ['U8']);
}

function readState(part: Part, bytesOf: BytesOf) {
  try {
    return objectOf(JSON.parse(new TextDecoder().decode(bytesOf(part).slice())));
  } catch (cause) {
    throw new Error(`tensor ${part.name} is damaged: it is not JSON`, { cause });
  }
}

export const BITSANDBYTES: CheckpointFormat = {
  method: 'bitsandbytes',
  check(settings) {
    for (const key of ['load_in_8bit', '_load_in_8bit']) allow('bitsandbytes', settings, key, false);
    allow('bitsandbytes', settings, 'bnb_4bit_quant_storage', 'uint8');
  },
  codesEnding: endingIn('weight', 'U8'),
  layerOf(parts) {
    const state = stateOf(parts);
    const codes = parts.take('weight', ['U8'], [parts.shape && Math.ceil((parts.shape[0] * parts.shape[1]) / 2), 1]);
    const levels = parts.take('weight.quant_map', ['F32'], [16]);
    const nested = parts.optional('weight.nested_absmax', ['F32'], [undefined]);
    const nestedLevels = nested && parts.take('weight.nested_quant_map', ['F32'], [256]);
    const scales = parts.take('weight.absmax', [nested ? 'U8' : 'F32'], [undefined]);
    if (!parts.shape) return undefined;
    const [rows, cols] = parts.shape;
    return {
      type: state.name.slice(-3).toUpperCase(),
      rows,
      cols,
      open(bytesOf) {
        const { shape, blocksize, nested_blocksize, nested_offset } = readState(state, bytesOf);
        const [size, nestedSize, offset] = [blocksize, nested_blocksize, nested_offset].map(Number);
        const blocks = Math.ceil((rows * cols) / size);
        const isNestedWrong = nested && (countOf(nested) !== Math.ceil(blocks / nestedSize) || Number.isNaN(offset));
        if (String(shape) !== `${rows},${cols}` || countOf(scales) !== blocks || isNestedWrong)
          throw new Error(
            `tensor ${state.name} does not describe the [${rows}, ${cols}] matrix that it is stored with`,
          );

        function scalesOf(): (block: number) => number {
          if (!nested) return floatsOf(scales, bytesOf);
          const [bytes, levelAt, nestedAt] = [
            bytesOf(scales),
            floatsOf(nestedLevels!, bytesOf),
            floatsOf(nested, bytesOf),
          ];
          const f32 = Math.fround;
          return (block) => f32(f32(levelAt(bytes[block]) * nestedAt(Math.floor(block / nestedSize))) + f32(offset));
        }
        return (first, count) => {
          const [bytes, levelAt, scaleAt] = [bytesOf(codes), floatsOf(levels, bytesOf), scalesOf()];
          const [data, start] = [new Float32Array(count * cols), first * cols];
          for (let at = start, stop = start + data.length; at < stop;) {
            const block = Math.floor(at / size);
            const scale = scaleAt(block);
            for (const end = Math.min((block + 1) * size, stop); at < end; at++) {
              data[at - start] = levelAt(at & 1 ? bytes[at >>> 1] & 15 : bytes[at >>> 1] >> 4) * scale;
            }
          }
          return { rows: count, cols, data };
        };
      },
    };
  },
  shapeOf: (parts, bytesOf) => readState(stateOf(parts), bytesOf).shape as number[],
};
