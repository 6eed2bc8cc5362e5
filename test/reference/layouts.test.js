import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import * as entry from '../../src/reference/index.ts';

const { reference, importOnnxInt4, exportOnnxInt4 } = entry;
const { importExecuTorchLinear, exportExecuTorchLinear, importExecuTorchEmbedding, exportExecuTorchEmbedding } = entry;

const [bytes, floats] = [Uint8Array, Float32Array].map((Class) => Class.of.bind(Class));
const weightsOf = (q) => [...reference.dequantizeBlocks(q).values].map((value) => value + 0);
const quantized = (rows, cols, options) =>
  reference.quantizeBlocks(new Random(cols).floats(rows * cols), { cols, ...options });

describe('ONNX tensors', () => {
  test('a row of odd length ends in the middle of a byte', () => {
    const tensor = { shape: [2, 3], data: bytes(0x25, 0x0e, 0x78), scales: floats(1, 10), axis: 0 };
    expect(weightsOf(importOnnxInt4({ type: 'int4', ...tensor }))).toEqual([5, 2, -2, 0, -80, 70]);
    expect(weightsOf(importOnnxInt4({ type: 'uint4', ...tensor }))).toEqual([5, 2, 14, 0, 80, 70]);
  });

  test('every axis, granularity and block size gives what DequantizeLinear defines', () => {
    const size = fc.integer({ min: 1, max: 70 });
    const form = fc.record({
      type: fc.constantFrom('int4', 'uint4'),
      shape: fc.tuple(size, size),
      axis: fc.constantFrom(0, 1, -1),
      blockSize: fc.constantFrom('tensor', 0, 16, 17, 24, 32, 100),
      hasZeroPoints: fc.boolean(),
    });
    const holds = ({ type, shape, axis, blockSize: granularity, hasZeroPoints }) => {
      const [random, along, blockSize] = [new Random(shape[0]), Math.abs(axis), Number(granularity) || 0];
      const scaleShape = blockSize
        ? shape.with(along, Math.ceil(shape[along] / blockSize))
        : [1, 1].with(along, granularity === 'tensor' ? 1 : shape[along]);
      const packed = ([rows, cols]) => random.bytes(Math.ceil((rows * cols) / 2));
      const [data, zeroPoints] = [packed(shape), hasZeroPoints ? packed(scaleShape) : undefined];
      const scales = random.floats(scaleShape[0] * scaleShape[1]);
      const nibble = (from, i) =>
        type === 'int4' ? (from[i >> 1] << (i % 2 ? 24 : 28)) >> 28 : (from[i >> 1] >> (4 * (i % 2))) & 15;
      const defined = (...at) => {
        const [i, j] = at.map((index, d) => Math.floor(index / (d === along ? blockSize || 1 : 1)) % scaleShape[d]);
        const s = i * scaleShape[1] + j;
        return (nibble(data, at[0] * shape[1] + at[1]) - (zeroPoints ? nibble(zeroPoints, s) : 0)) * scales[s] + 0;
      };

      const q = importOnnxInt4({ type, shape, data, scales, zeroPoints, axis, blockSize });
      const isTransposed = along === (blockSize ? 0 : 1);
      expect([q.rows, q.cols]).toEqual(isTransposed ? shape.toReversed() : shape);
      const at = (i) => [Math.floor(i / q.cols), i % q.cols];
      const weights = weightsOf(q);
      expect(weights).toEqual(weights.map((_, i) => defined(...(isTransposed ? at(i).reverse() : at(i)))));
    };
    fc.assert(fc.property(form, holds), { seed: 1, numRuns: 150 });
  });

  test.each([
    [{}, { symmetric: true }],
    [{ type: 'uint4' }, { symmetric: true }],
    [{ axis: 0 }, {}],
    [{ type: 'uint4', axis: 0 }, { blockSize: 16 }],
  ])('export as %o and import again', (form, options) => {
    const q = quantized(3, 71, options);
    expect(weightsOf(importOnnxInt4(exportOnnxInt4(q, form)))).toEqual(weightsOf(q));
  });

  test('half scales stay half, and a row may be longer than the longest block', () => {
    const tensor = { type: 'uint4', shape: [1, 40000], data: new Uint8Array(20000).fill(0x11), axis: 0 };
    const q = importOnnxInt4({ ...tensor, scales: Uint16Array.of(0x4000) });
    expect([q.scales, new Set(weightsOf(q))]).toEqual([Uint16Array.of(0x4000, 0x4000), new Set([2])]);
  });
});

describe("ExecuTorch's linear", () => {
  test('has the even column in the low nibble, and its scales transposed', () => {
    const data = new Uint8Array(32).fill(0x9a);
    const weights = weightsOf(
      importExecuTorchLinear({ rows: 2, cols: 32, groupSize: 16, data, scales: floats(1, 2, 3, 4) }),
    );
    expect([0, 1, 16, 32, 48].map((i) => weights[i])).toEqual([2, 1, 6, 4, 8]);
  });

  test('is exported with its padding and its sums', () => {
    const q = { rows: 1, cols: 3, bits: 4, blockSize: 16, data: new Uint8Array(8).fill(0x1f), scales: floats(2) };
    expect(exportExecuTorchLinear(q)).toEqual({
      ...{ rows: 1, cols: 3, groupSize: 3, data: bytes(0x1f, 0x8f, 0x88, 0x88) },
      scales: floats(2, 0, 0, 0, 0, 0, 0, 0),
      weightSums: Int32Array.of(7, 0, 0, 0, 0, 0, 0, 0),
    });
  });

  test.each([5, 8])('export %i rows and import again', (rows) => {
    const q = quantized(rows, 96, { symmetric: true });
    expect(weightsOf(importExecuTorchLinear(exportExecuTorchLinear(q)))).toEqual(weightsOf(q));
  });
});

describe("ExecuTorch's embeddings", () => {
  test.each([
    [{ bits: 4, cols: 2 }, [6, -4]],
    [{ bits: 4, cols: 2, linearOrder: true }, [-4, 6]],
    [{ bits: 4, cols: 2, zeroPoints: floats(0.5) }, [5.5, -4.5]],
    [{ bits: 2, cols: 4 }, [-2, -1, 0, 1]],
  ])('%o', (form, want) => {
    const embedding = { rows: 1, groupSize: form.cols, data: bytes(0xe4), scales: floats(1), ...form };
    expect(weightsOf(importExecuTorchEmbedding(embedding))).toEqual(want);
  });

  test.each([
    [{ bits: 2 }, {}],
    [{ symmetric: true }, {}],
    [{}, { linearOrder: true }],
  ])('export %o %o and import again', (options, form) => {
    const q = quantized(3, 96, options);
    expect(weightsOf(importExecuTorchEmbedding(exportExecuTorchEmbedding(q, form)))).toEqual(weightsOf(q));
  });
});

const tensor = exportOnnxInt4(quantized(2, 32));

test.each([
  [/data must have length 32/, () => importOnnxInt4({ ...tensor, data: bytes(1) })],
  [/shape must be the two sizes/, () => importOnnxInt4({ ...tensor, shape: [1, 2, 32] })],
  [/scales must have length 4/, () => importOnnxInt4({ ...tensor, blockSize: 16 })],
  [
    /blockSize must be at least 16/,
    () => importOnnxInt4({ ...tensor, blockSize: 8, scales: new Float32Array(8), zeroPoints: undefined }),
  ],
  [/q.bits must be/, () => exportOnnxInt4(quantized(1, 32, { bits: 8 }))],
  [/whole numbers/, () => exportOnnxInt4({ ...quantized(1, 32), zeroPoints: floats(0.5) })],
  [/q.offsets must be absent/, () => exportOnnxInt4({ ...quantized(1, 32), offsets: floats(1) })],
  [/is symmetric/, () => exportExecuTorchLinear({ ...quantized(1, 32), zeroPoints: bytes(3) })],
  [/q.cols must be a multiple of 32/, () => exportExecuTorchEmbedding(quantized(1, 40))],
  [/cols must be a multiple of 2/, () => exportExecuTorchEmbedding(quantized(1, 7))],
])('refuses with %s', (message, run) => expect(run).toThrow(message));
