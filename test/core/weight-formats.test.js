// What is particular to keeping weights at their own width. every-operation.test.js holds each format to the reference.
import { describe, expect, test } from 'vitest';
import { ggmlBlock, packedByteLength } from '../../src/core/index.ts';
import { Random } from '../../src/common/random.ts';
import { BUILDS } from '../support/kernels.js';

const GGML_TYPES = 'Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4'.split(' ');
const ACTIVATIONS = ['f32', 'int8-block', 'int8-row'];
const EVERY_HALF = Uint16Array.from({ length: 2 ** 16 }, (_, bits) => bits);

const random = new Random(7);
const floats = (length) => Float32Array.from({ length }, () => random.next() - 0.5);
const bytes = (length) => Uint8Array.from({ length }, () => 256 * random.next());
/** Signed zeros differ, and all NaNs agree. */
const firstDifference = (a, b) =>
  a.length === b.length ? a.findIndex((value, i) => !Object.is(value, b[i])) : 'length';
const expectSame = (a, b) => expect(firstDifference(a, b)).toBe(-1);
const fileBytes = (type, rows, cols) => ((rows * cols) / ggmlBlock(type).values) * ggmlBlock(type).bytes;

test.each(GGML_TYPES)('%s is resident in at most 1.1 times its bytes in the file', (ggmlType) => {
  for (const [rows, cols] of [
    [16, 256],
    [576, 1536],
    [4096, 14336],
  ]) {
    expect(packedByteLength({ ggmlType, rows, cols })).toBeLessThanOrEqual(1.1 * fileBytes(ggmlType, rows, cols));
  }
});

test('ggmlBlock knows only the types that pack takes', () => {
  expect(ggmlBlock('Q6_K')).toEqual({ values: 256, bytes: 210, bits: 6, blockSize: 16 });
  for (const name of ['IQ2_XXS', 'F16', 'toString']) expect(ggmlBlock(name)).toBeUndefined();
});

describe.each(BUILDS)('$name', ({ nk }) => {
  function expectSameProducts(w, other, forms = ACTIVATIONS) {
    for (const activations of forms) {
      for (const x of [floats(w.cols), floats(7 * w.cols)]) {
        expectSame(nk.matmul(x, w, { activations }), nk.matmul(x, other, { activations }));
      }
    }
  }

  test.each(GGML_TYPES)('%s in slabs is the same as whole, whatever its bytes', (ggmlType) => {
    const [rows, cols] = [53, 512];
    const data = bytes(fileBytes(ggmlType, rows, cols));
    const slab = (first, end) => ({
      ggmlType,
      cols,
      rows: end - first,
      data: data.subarray(fileBytes(ggmlType, first, cols), fileBytes(ggmlType, end, cols)),
    });
    const [whole, w] = [nk.pack(slab(0, rows)), nk.pack(slab(0, 16), { totalRows: rows })];
    w.setRows(slab(48, rows), 48);
    w.setRows(slab(16, 48), 16);
    expect(w).toMatchObject({ ggmlType, type: undefined, byteLength: packedByteLength({ ggmlType, rows, cols }) });
    expectSame(nk.dequantizeBlocks(w), nk.dequantizeBlocks(slab(0, rows)));
    expectSameProducts(w, whole);
  });

  // A stream decodes scales as it goes, and the tiles have them decoded beforehand. The masks keep halves finite.
  test.each(GGML_TYPES)('%s gives one row the bits of a tile, over several runs', (ggmlType) => {
    const [rows, cols] = [37, 8960];
    const x = floats(7 * cols);
    for (const mask of [(byte) => (byte & 0xbf) | 0x20, (byte) => byte & 0x87]) {
      const data = bytes(fileBytes(ggmlType, rows, cols)).map(mask);
      if (ggmlType === 'MXFP4') for (let at = 0; at < data.length; at += 17) data[at] &= 0x7f;
      const w = nk.pack({ ggmlType, rows, cols, data });
      for (const activations of ACTIVATIONS) {
        const alone = nk.matmul(x.subarray(0, cols), w, { activations });
        expect(alone.every(Number.isFinite)).toBe(true);
        expectSame(alone, nk.matmul(x, w, { activations }).subarray(0, rows));
      }
      w.dispose();
    }
  });

  // Sorted by their bits, some slices hold only ordinary halves, some subnormals, and some infinities and NaN.
  const SLICES = Array.from({ length: 32 }, (_, i) => EVERY_HALF.subarray(i * 2048, (i + 1) * 2048));
  const FEW_SUBNORMALS = SLICES[7].map((half, i) => (i % 128 ? half : i / 2));

  test.each(['f16', 'bf16'])('every %s weight gives the results of its f32 form', (type) => {
    for (const data of [...SLICES, FEW_SUBNORMALS]) {
      const shape = { rows: 292, cols: 7 };
      const halves = data.subarray(-shape.rows * shape.cols);
      const widened = nk.convert(halves, { from: type, to: 'f32' });
      const w = nk.pack({ ...shape, type, data: halves });
      expectSame(nk.dequantizeBlocks(w), widened);
      expectSameProducts(w, nk.pack({ ...shape, data: widened }), ['f32']);
      expect(w).toMatchObject({ type, bits: 16, byteLength: packedByteLength({ ...shape, type }) });
    }
    expect(packedByteLength({ rows: 512, cols: 512, type })).toBeLessThan(2.001 * 512 * 512);
  });

  test('every half scale gives the results of its f32 form, in less memory', () => {
    const q = nk.quantizeBlocks(floats(2048 * 32), { cols: 64 });
    for (const scales of [...SLICES, FEW_SUBNORMALS]) {
      const [w, wide] = [
        nk.pack({ ...q, scales }),
        nk.pack({ ...q, scales: nk.convert(scales, { from: 'f16', to: 'f32' }) }),
      ];
      expect(wide.byteLength - w.byteLength).toBe(2 * scales.length);
      expectSame(nk.dequantizeBlocks(w), nk.dequantizeBlocks(wide));
      expectSameProducts(w, wide);
    }
  });

  test('slabs with half scales and with float ones fill one matrix, in either order', () => {
    const slabOf = () => ({
      ...nk.quantizeBlocks(floats(16 * 96), { cols: 96 }),
      offsets: floats(48),
      groupIndex: Int32Array.from({ length: 96 }, (_, i) => i % 3),
    });
    const [single, half] = [slabOf(), slabOf()];
    half.scales = nk.convert(half.scales, { from: 'f32', to: 'f16' });
    for (const slabs of [
      [single, half],
      [half, single],
    ]) {
      const { usedBytes } = nk.memoryUsage();
      const w = nk.pack(slabs[0], { totalRows: 32 });
      w.setRows(slabs[1], 16);
      expectSame(
        [...nk.dequantizeBlocks(w)],
        slabs.flatMap((slab) => [...nk.dequantizeBlocks(slab)]),
      );
      w.dispose();
      expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
    }
  });

  const q4 = { ggmlType: 'Q4_0', rows: 16, cols: 32, data: new Uint8Array(16 * 18) };
  const halves = { rows: 16, cols: 2, type: 'f16', data: new Uint16Array(32) };
  test.each([
    [/w.ggmlType must be one of "Q4_0"/, () => nk.pack({ ...q4, ggmlType: 'IQ2_XXS' })],
    [/w.cols must be a multiple of 256 for Q4_K, got 32/, () => nk.pack({ ...q4, ggmlType: 'Q4_K' })],
    [/w.data must have length 544/, () => nk.pack({ ...q4, ggmlType: 'Q8_0' })],
    [/unknown key bits/, () => nk.pack({ ...q4, bits: 4 })],
    [/weights.ggmlType must be as in the matrix/, () => nk.pack(q4).setRows({ ...q4, ggmlType: 'IQ4_NL' }, 0)],
    [/weights.type must be as in the matrix/, () => nk.pack(halves).setRows({ ...halves, type: 'bf16' }, 0)],
    [/w.data must be a Float32Array/, () => nk.pack({ ...halves, type: undefined })],
    [/w.type must be one of/, () => nk.pack({ ...halves, type: 'i8' })],
    [/activations must be "f32" for dense/, () => nk.matmul(floats(2), nk.pack(halves), { activations: 'int8-row' })],
    [/bits must be left out/, () => packedByteLength({ rows: 1, cols: 32, ggmlType: 'Q4_0', bits: 4 })],
  ])('refuses: %s', (message, call) => expect(call).toThrow(message));
});
