import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { oneNodeModel } from '../../examples/onnxruntime/model.js';
import { printTable } from '../support/data.js';
import { figure, median } from '../support/interleave.js';

const ROUNDS = 7;

const MODEL = {
  op: 'MatMulNBits',
  domain: 'com.microsoft',
  attributes: { K: 64, N: 64, bits: 4, block_size: 32 },
  inputs: [
    { name: 'x', type: 'float32', dims: [1, 64] },
    { name: 'codes', type: 'uint8', dims: [64, 2, 16], data: new Uint8Array(64 * 32).fill(0x99) },
    { name: 'scales', type: 'float32', dims: [64, 2], data: new Float32Array(128).fill(1) },
  ],
  outputs: [{ name: 'y', type: 'float32' }],
};

export function reportStartUp() {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
  const model = join(folder, 'model.onnx');
  writeFileSync(model, oneNodeModel(MODEL));
  const script = fileURLToPath(new URL('first-result.js', import.meta.url));
  const time = (library) => Number(execFileSync(process.execPath, [script, library, model]));
  const pairs = Array.from({ length: ROUNDS }, () => [time('nibblekit'), time('onnxruntime-web')]);
  rmSync(folder, { recursive: true });

  const [ours, theirs] = [0, 1].map((side) => pairs.map((pair) => pair[side]));
  const files = ['nibblekit', 'onnxruntime-web/ort-wasm-simd-threaded.wasm'];
  const row = (title, [nibblekit, peer]) => ({ '': title, nibblekit, 'onnxruntime-web': peer });
  const sizes = (pack) =>
    files.map((file) => `${figure(pack(readFileSync(new URL(import.meta.resolve(file)))).length / 1000)} kB`);
  printTable([
    row(
      "Download; of the peer's, its wasm alone",
      sizes((bytes) => bytes),
    ),
    row('Gzipped', sizes(gzipSync)),
    row(
      'From import to a first result',
      [ours, theirs].map((times) => `${figure(median(times))} ms`),
    ),
  ]);
}
