// onnxruntime-web as a backend for checkBackend: each call becomes a model of one operator.
import { exportOnnxInt4, reference } from 'nibblekit/reference';
import { oneNodeModel } from './model.js';

const MICROSOFT = 'com.microsoft';
const TYPES = { Float32Array: 'float32', Uint8Array: 'uint8', Int32Array: 'int32', BigInt64Array: 'int64' };

/** An operand that is part of the model, and one that is fed to the run. Both pass `undefined` on as left out. */
const constant = (data, ...dims) => data && { type: TYPES[data.constructor.name], dims, data };
const fed = (data, ...dims) => data && { ...constant(data, ...dims), isFed: true };

const floatScales = ({ scales }) =>
  scales instanceof Uint16Array
    ? Float32Array.from(reference.convert(scales, { from: 'f16', to: 'f32' }).values)
    : scales;

function runner(ort, sessionOptions) {
  /** Resolves to the data of the outputs. `outputs` holds their types, with null for one that is left out. */
  return async (op, operands, { outputs: types = ['float32'], ...node } = {}) => {
    const inputs = operands.map((operand, i) => operand && { ...operand, name: `in${i}` });
    const outputs = types.map((type, i) => type && { type, name: `out${i}` });
    const declared = inputs.map((input) => (input?.isFed ? { ...input, data: undefined } : input));
    const model = oneNodeModel({ op, ...node, inputs: declared, outputs });
    const session = await ort.InferenceSession.create(model, { logSeverityLevel: 4, ...sessionOptions });
    try {
      const feeds = inputs
        .filter((input) => input?.isFed)
        .map(({ name, type, data, dims }) => [name, new ort.Tensor(type, data, dims)]);
      const results = await session.run(Object.fromEntries(feeds));
      return outputs.filter(Boolean).map(({ name }) => results[name].data);
    } finally {
      await session.release();
    }
  };
}

/** What MatMulNBits and GatherBlockQuantized define. */
const isOnnxMatrix = (w) => w.scales && !w.offsets && Number.isInteger(Math.log2(w.blockSize));

export function onnxRuntimeBackend(ort, sessionOptions = {}) {
  const runAll = runner(ort, sessionOptions);
  const run = async (...call) => (await runAll(...call))[0];
  return {
    matmul(x, w, { activations, bias }) {
      // accuracy_level 4 permits int8 activations but does not demand them, so it has no one right answer.
      if (activations !== 'f32') return null;
      const { rows, cols, bits, blockSize, zeroPoints } = w;
      const [a, c] = [fed(x, x.length / cols, cols), constant(bias, rows)];
      if (!w.scales) return run('Gemm', [a, constant(w.data, rows, cols), c], { attributes: { transB: 1 } });
      if (!isOnnxMatrix(w)) return null;
      const blocks = Math.ceil(cols / blockSize);
      const operands = [
        a,
        constant(w.data, rows, blocks, (blockSize * bits) / 8),
        constant(floatScales(w), rows, blocks),
        constant(zeroPoints, rows, zeroPoints?.length / rows),
        constant(w.groupIndex, cols),
        c,
      ];
      const attributes = { K: cols, N: rows, bits, block_size: blockSize };
      return run('MatMulNBits', operands, { domain: MICROSOFT, attributes });
    },

    dequantizeBlocks(q) {
      if (q.bits !== 4 || q.offsets || q.groupIndex || q.zeroPoints instanceof Float32Array) return null;
      const { type, shape, data, scales, zeroPoints, axis, blockSize } = exportOnnxInt4({
        ...q,
        scales: floatScales(q),
      });
      const perBlock = [q.rows, scales.length / q.rows];
      const operands = [
        { ...fed(data, ...shape), type },
        constant(scales, ...perBlock),
        zeroPoints && { ...constant(zeroPoints, ...perBlock), type },
      ];
      return run('DequantizeLinear', operands, { attributes: { axis, block_size: blockSize } });
    },

    gather(w, indices) {
      const { rows, cols, bits, blockSize, zeroPoints } = w;
      if (!isOnnxMatrix(w) || w.groupIndex || zeroPoints instanceof Float32Array || cols % blockSize !== 0) return null;
      const operands = [
        constant(w.data, rows, (cols * bits) / 8),
        fed(indices, indices.length),
        constant(floatScales(w), rows, cols / blockSize),
        constant(zeroPoints, rows, zeroPoints?.length / rows),
      ];
      return run('GatherBlockQuantized', operands, { domain: MICROSOFT, attributes: { bits, block_size: blockSize } });
    },

    async rmsNorm(x, weight, { eps, residual }) {
      const [dims, gain] = [[1, x.length / weight.length, weight.length], constant(weight, weight.length)];
      const attributes = { epsilon: { float: eps } };
      if (!residual) return run('SimplifiedLayerNormalization', [fed(x, ...dims), gain], { attributes });
      const node = { domain: MICROSOFT, attributes, outputs: ['float32', null, null, 'float32'] };
      const operands = [fed(x, ...dims), fed(residual, ...dims), gain];
      const [normed, sum] = await runAll('SkipSimplifiedLayerNormalization', operands, node);
      residual.set(sum);
      return normed;
    },

    rope(x, { rotaryDim, length, cos, sin }, { heads, headDim, interleaved, position, positions }) {
      if (cos.length !== (length * rotaryDim) / 2) return null;
      const tokens = x.length / (heads * headDim);
      const ids = BigInt64Array.from({ length: tokens }, (_, t) => BigInt(positions?.[t] ?? position + t));
      const tables = [cos, sin].map((table) => constant(table, length, rotaryDim / 2));
      const attributes = { interleaved: Number(interleaved), num_heads: heads, rotary_embedding_dim: rotaryDim };
      const operands = [fed(x, 1, tokens, heads * headDim), fed(ids, 1, tokens), ...tables];
      return run('RotaryEmbedding', operands, { domain: MICROSOFT, attributes });
    },

    softmax: (x, { cols }) => run('Softmax', [fed(x, x.length / cols, cols)]),

    argmax: (x, { cols }) =>
      run('ArgMax', [fed(x, x.length / cols, cols)], { attributes: { axis: 1 }, outputs: ['int64'] }),

    add: (a, b) => run('Add', [fed(a, a.length / b.length, b.length), fed(b, b.length)]),
  };
}
