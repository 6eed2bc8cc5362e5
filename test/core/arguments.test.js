import { expect, test } from 'vitest';
import { createKernels } from '../../src/core/index.ts';
import { filled } from '../support/kernels.js';

const [nk, other] = [await createKernels(), await createKernels()];
const x = filled(64, 1);
const q = nk.quantizeBlocks(filled(128, 1), { cols: 32 });
const [w, dense] = [nk.pack(q), nk.pack({ rows: 2, cols: 32, data: x })];
const table = nk.ropeTable({ rotaryDim: 8, length: 4 });
const p = nk.chooseQParamsPerRow(x, { cols: 32 });
const heads = { heads: 2, headDim: 8 };
const disposed = (handle) => (handle.dispose(), handle);
const good = nk.matmul(x, w);

function emptiedView() {
  const { data } = nk.tensor(64);
  nk.tensor(nk.memoryUsage().memoryBytes, { type: 'u8' }).dispose();
  return data;
}

test.each([
  [/x must .*Float32Array.*got an Array/, TypeError, () => nk.matmul([1, 2], w)],
  [/x must .*Float64Array/, TypeError, () => nk.matmul(new Float64Array(32), w)],
  [/x must .*multiple of 32.*got 33/, RangeError, () => nk.matmul(filled(33, 1), w)],
  [/w must/, TypeError, () => nk.matmul(x, q)],
  [/unknown key activation;/, TypeError, () => nk.matmul(x, w, { activation: 'f32' })],
  [/activations must be one of .*got "int4"/, RangeError, () => nk.matmul(x, w, { activations: 'int4' })],
  [/activations must be "f32" for dense/, RangeError, () => nk.matmul(x, dense, { activations: 'int8-row' })],
  [/bias must have length 4.*got 3/, RangeError, () => nk.matmul(x, w, { bias: filled(3, 0) })],
  [/out must have length 8.*got 9/, RangeError, () => nk.matmul(x, w, { out: filled(9, 0) })],
  [/out must be apart from x/, RangeError, () => nk.matmul(x, w, { out: x.subarray(8, 16) })],
  [/w .*disposed/, TypeError, () => nk.matmul(x, disposed(nk.pack(q)))],
  [/x .*disposed/, TypeError, () => nk.matmul(disposed(nk.tensor(32)), w)],
  [/w .*(other|another)/, TypeError, () => nk.matmul(x, other.pack(q))],
  [/x .*(other|another)/, TypeError, () => nk.matmul(other.tensor(32), w)],
  [/x .*empt/, TypeError, () => nk.matmul(emptiedView(), w)],
  [/x must .*Tensor of i32/, TypeError, () => nk.matmul(nk.tensor(32, { type: 'i32' }), w)],
  [/bits must be one of 2, 4, 8, got 3/, RangeError, () => nk.quantizeBlocks(x, { cols: 32, bits: 3 })],
  [/blockSize must .*16.*got 24/, RangeError, () => nk.quantizeBlocks(x, { cols: 32, blockSize: 24 })],
  [/cols must be an integer, got undefined/, TypeError, () => nk.quantizeBlocks(x, {})],
  [/w.scales must have length/, RangeError, () => nk.pack({ ...q, scales: filled(3, 1) })],
  [/w.zeroPoints must have length/, RangeError, () => nk.pack({ ...q, zeroPoints: new Uint8Array(2) })],
  [/groupIndex/, RangeError, () => nk.pack({ ...q, groupIndex: new Int32Array(32).fill(1) })],
  [/type must be one of/, RangeError, () => nk.importGgml('Q3_K', new Uint8Array(110), { rows: 1, cols: 256 })],
  [/bytes must have length 18/, RangeError, () => nk.importGgml('Q4_0', new Uint8Array(17), { rows: 1, cols: 32 })],
  [/indices.*got 4/, RangeError, () => nk.gather(w, [0, 4])],
  [/indices.*got 0.5/, RangeError, () => nk.gather(w, [0.5])],
  [/dialect must be one of/, RangeError, () => nk.chooseQParamsPerRow(x, { cols: 32, dialect: 'onnx' })],
  [/qmax must/, RangeError, () => nk.quantizePerRow(x, p, { qmin: -128, qmax: 255 })],
  [/codes must/, TypeError, () => nk.dequantizePerRow(x, p)],
  [/eps must/, RangeError, () => nk.rmsNorm(x, filled(8, 1), { eps: -1 })],
  [
    /out must be x itself or apart/,
    RangeError,
    () => nk.rmsNorm(x.subarray(0, 16), filled(8, 1), { out: x.subarray(8, 24) }),
  ],
  [/rotaryDim must be even/, RangeError, () => nk.ropeTable({ rotaryDim: 7, length: 4 })],
  [/scaling.type/, RangeError, () => nk.ropeTable({ rotaryDim: 8, length: 4, scaling: { type: 'dynamic' } })],
  [/position must .*length 4/, RangeError, () => nk.rope(x, table, { ...heads, position: 1 })],
  [/kvHeads must be a divisor/, RangeError, () => nk.attention(x, x, x, { heads: 4, kvHeads: 3, headDim: 8 })],
  [/mask must have length 16/, RangeError, () => nk.attention(x, x, x, { ...heads, mask: new Uint8Array(4) })],
  [/b must have length 64/, RangeError, () => nk.add(x, filled(63, 1))],
  [/cols must/, RangeError, () => nk.softmax(x, { cols: 0 })],
  [/x must .*Uint16Array/, TypeError, () => nk.convert(x, { from: 'f16', to: 'f32' })],
  [/op must be one of/, RangeError, () => nk.estimate('conv', {})],
  [/length must/, RangeError, () => nk.tensor(-1)],
])('refuses with %s, and stays usable', (message, type, call) => {
  expect(call).toThrow(message);
  expect(call).toThrow(type);
  expect(nk.matmul(x, w)).toEqual(good);
});

test.each([
  [/simd must be one of/, { simd: 'avx' }],
  [/threads must/, { threads: 0 }],
  [/unknown key thread;/, { thread: 2 }],
  [/maxMemoryBytes must/, { maxMemoryBytes: 2 ** 33 }],
  [/module must be a WebAssembly.Module/, { module: new Uint8Array(8) }],
])('createKernels rejects with %s', (message, options) => expect(createKernels(options)).rejects.toThrow(message));

test('disposed kernels refuse every call', async () => {
  const gone = disposed(await createKernels());
  expect(() => gone.add(x, x)).toThrow(/disposed/);
  expect(() => gone.tensor(1)).toThrow(/disposed/);
});
