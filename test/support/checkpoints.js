// Quantized checkpoints of a tiny model, written from each format's description and with no code of the loader's.
import { encodeSafetensors } from '../../src/formats/safetensors-writer.ts';
import { asFiles, floatBytes, hubFiles, seededNumbers } from './models.js';

const range = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));
const transposed = (rows) => range(rows[0].length, (col) => rows.map((row) => row[col]));
const bytesOf = (array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

/** One stream of bits in 32-bit words, the first field in the lowest. */
function packed(fields, bits) {
  const words = Array(Math.ceil((fields.length * bits) / 32)).fill(0);
  fields.forEach((field, i) => {
    for (let bit = 0; bit < bits; bit++)
      words[(i * bits + bit) >> 5] |= ((field >> bit) & 1) << ((i * bits + bit) & 31);
  });
  return words;
}

const CLASSES = { I32: Int32Array, U32: Uint32Array, I8: Int8Array, U8: Uint8Array, F8_E4M3: Uint8Array };

/** `values` is a list, or a list of rows. */
export function tensor(dtype, values) {
  const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
  const flat = values.flat();
  return { dtype, shape, data: bytesOf(CLASSES[dtype]?.from(flat) ?? floatBytes(Float32Array.from(flat), dtype)) };
}

/** Random codes. The scales have few enough bits for any float type, so `weights` is exact. */
function randomGroups([rows, cols], random, { bits, groupSize, zero, groupOf = (col) => Math.floor(col / groupSize) }) {
  const integer = (count) => Math.floor(((random() + 1) / 2) * count);
  const perGroup = (make) => range(rows, () => range(Math.ceil(cols / groupSize), make));
  const codes = range(rows, () => range(cols, () => integer(2 ** bits)));
  const scales = perGroup(() => (integer(31) - 15.5) * 2 ** (-5 - bits));
  const zeros = perGroup(() => zero?.(integer) ?? integer(2 ** bits));
  const weights = codes.map((row, n) => row.map((code, k) => (code - zeros[n][groupOf(k)]) * scales[n][groupOf(k)]));
  return { codes, scales, zeros, weights };
}

function gptq({ bits = 4, groupSize = 32, descAct = false, sym = false, format = 'gptq', meta } = {}) {
  const settings = {
    quant_method: 'gptq',
    bits,
    group_size: groupSize,
    desc_act: descAct,
    sym,
    checkpoint_format: format,
    meta,
  };
  settings.dynamic = { '.*down_proj': { bits: 8, group_size: 16 } };
  function write(shape, random, stem) {
    const [width, size] = stem.includes('down_proj') ? [8, 16] : [bits, groupSize < 0 ? shape[1] : groupSize];
    const groupOf = (col) => Math.floor((descAct ? (col * 37 + 11) % shape[1] : col) / size);
    // AutoGPTQ's range is one higher, and GPTQModel's has the 0 that borrows.
    const raised = format === 'gptq' && !meta ? 1 : 0;
    const zero = (integer) => (sym ? 2 ** (width - 1) : integer(2 ** width) + raised);
    const { codes, scales, zeros, weights } = randomGroups(shape, random, {
      bits: width,
      groupSize: size,
      zero,
      groupOf,
    });
    const lessOne = (group) =>
      packed(
        group.map((value) => value - 1),
        width,
      );
    const borrowing = (group) => packed(group, width).map((word) => word - packed(Array(32).fill(1), width)[0]);
    const storeZeros =
      format === 'gptq_v2' ? (group) => packed(group, width) : meta && width !== 3 ? borrowing : lessOne;
    const parts = {
      qweight: tensor('I32', transposed(codes.map((row) => packed(row, width)))),
      qzeros: tensor('I32', transposed(zeros).map(storeZeros)),
      scales: tensor('F16', transposed(scales)),
      g_idx: tensor('I32', range(shape[1], groupOf)),
      bias: tensor('F16', Array(shape[0]).fill(0)),
    };
    return { parts, weights };
  }
  return { settings, write };
}

function awq() {
  const shuffled = (row) =>
    packed(
      row.map((_, i) => row[i - (i % 8) + [0, 2, 4, 6, 1, 3, 5, 7][i % 8]]),
      4,
    );
  function write(shape, random) {
    const { codes, scales, zeros, weights } = randomGroups(shape, random, { bits: 4, groupSize: 32 });
    const [qweight, qzeros] = [codes, zeros].map((values) => tensor('I32', transposed(values).map(shuffled)));
    return { parts: { qweight, qzeros, scales: tensor('F16', transposed(scales)) }, weights };
  }
  return { settings: { quant_method: 'awq', bits: 4, group_size: 32, version: 'GEMM', zero_point: true }, write };
}

/** Its two schemes give codes and scales of the same shapes to matrices of different widths. */
function compressedTensors({ symmetric = false, actorder = false } = {}) {
  const scheme = (num_bits, group_size) => ({
    weights: { num_bits, group_size, symmetric, type: 'int', strategy: 'group' },
  });
  const config_groups = { first: scheme(4, 32), second: scheme(8, 16) };
  function write(shape, random, stem) {
    const [bits, groupSize] = stem.includes('mlp') ? [8, 16] : [4, 32];
    const groupOf = (col) => Math.floor((actorder ? shape[1] - 1 - col : col) / groupSize);
    const zero = symmetric ? () => 2 ** (bits - 1) : undefined;
    const { codes, scales, zeros, weights } = randomGroups(shape, random, { bits, groupSize, zero, groupOf });
    const parts = {
      weight_packed: tensor(
        'I32',
        codes.map((row) => packed(row, bits)),
      ),
      weight_scale: tensor('BF16', scales),
      weight_shape: { dtype: 'I64', shape: [2], data: bytesOf(BigInt64Array.from(shape, BigInt)) },
      ...(!symmetric && {
        weight_zero_point: tensor('I32', transposed(transposed(zeros).map((group) => packed(group, bits)))),
      }),
      ...(actorder && { weight_g_idx: tensor('I32', range(shape[1], groupOf)) }),
    };
    return { parts, weights };
  }
  return { settings: { quant_method: 'compressed-tensors', format: 'pack-quantized', config_groups }, write };
}

function mlx(bits) {
  const settings = { group_size: 32, bits, 'model.embed_tokens': { group_size: 32, bits: 8 } };
  function write(shape, random, stem) {
    const width = settings[stem]?.bits ?? bits;
    const zero = (integer) => 2 ** integer(width);
    const { codes, scales, zeros, weights } = randomGroups(shape, random, { bits: width, groupSize: 32, zero });
    const biases = tensor(
      'BF16',
      scales.map((row, n) => row.map((scale, g) => -scale * zeros[n][g])),
    );
    return {
      parts: {
        weight: tensor(
          'U32',
          codes.map((row) => packed(row, width)),
        ),
        scales: tensor('BF16', scales),
        biases,
      },
      weights,
    };
  }
  return { settings, write, key: 'quantization', takesEmbedding: true };
}

function torchao(bits, data = {}) {
  function write(shape, random) {
    const { codes, scales, zeros, weights } = randomGroups(shape, random, { bits, groupSize: 32 });
    const [_weight_qdata, _weight_zero_point] = [codes, zeros].map((rows) =>
      tensor(
        'I8',
        rows.map((row) => row.map((code) => code - 2 ** (bits - 1))),
      ),
    );
    const _data = { target_dtype: { _data: `int${bits}` }, block_size: [1, 32], ...data };
    const metadata = JSON.stringify({ _type: 'IntxUnpackedToInt8Tensor', _data });
    return { parts: { _weight_qdata, _weight_zero_point, _weight_scale: tensor('F32', scales) }, weights, metadata };
  }
  return { settings: { quant_method: 'torchao' }, write, takesEmbedding: true };
}

function fp8() {
  const levels = { 0x00: 0, 0x01: 2 ** -9, 0x87: -7 * 2 ** -9, 0x38: 1, 0xbc: -1.5, 0x7e: 448, 0xf1: -144 };
  function write([rows, cols], random) {
    const codes = range(rows, () => range(cols, () => Number(Object.keys(levels)[Math.floor(3.5 * (random() + 1))])));
    const scales = range(Math.ceil(rows / 48), () => range(Math.ceil(cols / 40), () => Math.fround(random() / 2000)));
    const weights = codes.map((row, n) =>
      row.map((code, k) => levels[code] * scales[Math.floor(n / 48)][Math.floor(k / 40)]),
    );
    return { parts: { weight: tensor('F8_E4M3', codes), weight_scale_inv: tensor('F32', scales) }, weights };
  }
  return { settings: { quant_method: 'fp8', weight_block_size: [48, 40] }, write };
}

function nf4(isNested) {
  function write([rows, cols], random) {
    const floats = (count) => range(count, () => Math.fround(random() / 3));
    const bytes = (count) => range(count, () => Math.floor(128 * (random() + 1)));
    const [pairs, levels, blocks] = [bytes((rows * cols) / 2), floats(16), (rows * cols) / 64];
    const [absmax, nestedLevels, nested] = [
      (isNested ? bytes : floats)(blocks),
      floats(256),
      floats(Math.ceil(blocks / 8)),
    ];
    const scaleOf = (b) =>
      isNested ? Math.fround(Math.fround(nestedLevels[absmax[b]] * nested[b >> 3]) + 0.25) : absmax[b];
    const weightAt = (i) => levels[i % 2 ? pairs[i >> 1] % 16 : pairs[i >> 1] >> 4] * scaleOf(i >> 6);
    const state = JSON.stringify({ shape: [rows, cols], blocksize: 64, nested_blocksize: 8, nested_offset: 0.25 });
    const parts = {
      weight: tensor(
        'U8',
        pairs.map((pair) => [pair]),
      ),
      'weight.quant_map': tensor('F32', levels),
      'weight.absmax': tensor(isNested ? 'U8' : 'F32', absmax),
      'weight.quant_state.bitsandbytes__nf4': tensor('U8', [...Buffer.from(state)]),
      ...(isNested && {
        'weight.nested_absmax': tensor('F32', nested),
        'weight.nested_quant_map': tensor('F32', nestedLevels),
      }),
    };
    return { parts, weights: range(rows, (n) => range(cols, (k) => weightAt(n * cols + k))) };
  }
  return { settings: { quant_method: 'bitsandbytes', load_in_4bit: true }, write };
}

export const WRITERS = { gptq, awq, compressedTensors, mlx, torchao, fp8, nf4 };

/** `edit` may change the settings and the tensors. `twin` is the float model with the same weights. */
export function checkpointOf(model, { settings, write, key = 'quantization_config', takesEmbedding }, edit) {
  const [random, tensors, metadata, floats] = [seededNumbers(7), {}, {}, { ...model.tensors }];
  for (const [name, { shape, values }] of Object.entries(model.tensors)) {
    if (shape.length === 1 || (!takesEmbedding && !/layers?\./.test(name))) {
      tensors[name] = { dtype: 'F32', shape, data: bytesOf(Float32Array.from(values)) };
      continue;
    }
    const stem = name.slice(0, -'.weight'.length);
    const written = write(shape, random, stem);
    for (const [ending, part] of Object.entries(written.parts)) tensors[`${stem}.${ending}`] ??= part;
    if (written.metadata) metadata[name] = written.metadata;
    floats[name] = { shape, values: Float32Array.from(written.weights.flat()) };
  }
  const edited = structuredClone(settings);
  edit?.(edited, tensors);
  // As in real files, the widest types come first, and so the scales lie far from their codes.
  const width = ({ dtype }) => Number(/\d+/.exec(dtype)[0]);
  const list = Object.entries(tensors)
    .map(([name, part]) => ({ name, ...part }))
    .sort((a, b) => width(b) - width(a));
  const files = {
    ...hubFiles({ ...model, config: { ...model.config, [key]: edited } }),
    'model.safetensors': encodeSafetensors(list, metadata),
  };
  return { files, folder: asFiles(files), twin: { ...model, tensors: floats }, settings: edited, tensors, metadata };
}
