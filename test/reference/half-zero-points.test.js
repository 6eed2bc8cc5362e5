import { expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { encodeHalf } from '../../src/oracle/floats.ts';
import * as entry from '../../src/reference/index.ts';

const { reference } = entry;
const random = new Random(1);
const halvesOf = (floats) => Uint16Array.from(floats, (value) => encodeHalf(value));
const weights = { rows: 2, cols: 64, bits: 4, blockSize: 32, data: random.bytes(64), scales: random.floats(4) };
const x = random.floats(64);

test.each([
  ['matmul', [7.5, 0, 15, 3.25], (q) => reference.matmul(x, q)],
  ['gather', [7.5, 0, 15, 3.25], (q) => reference.gather(q, [1, 0])],
  ['exportOnnxInt4', [7, 0, 15, 3], entry.exportOnnxInt4],
  ['exportExecuTorchEmbedding', [7.5, 0, 15, 3.25], entry.exportExecuTorchEmbedding],
  ['exportExecuTorchLinear', [8, 8, 8, 8], entry.exportExecuTorchLinear],
])('%s reads zero points that are half floats', (_, zeroPoints, use) => {
  const want = use({ ...weights, zeroPoints: Float32Array.from(zeroPoints) });
  expect(use({ ...weights, zeroPoints: halvesOf(zeroPoints) })).toEqual(want);
  if (globalThis.Float16Array)
    expect(use({ ...weights, zeroPoints: globalThis.Float16Array.from(zeroPoints) })).toEqual(want);
});

test('so does importExecuTorchEmbedding', () => {
  const embedding = entry.exportExecuTorchEmbedding({ ...weights, zeroPoints: Float32Array.of(7.5, 0, 15, 3.25) });
  const halves = { ...embedding, zeroPoints: halvesOf(embedding.zeroPoints) };
  expect(entry.importExecuTorchEmbedding(halves)).toEqual(entry.importExecuTorchEmbedding(embedding));
});
