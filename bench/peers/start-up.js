import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { oneNodeModel } from '../../examples/onnxruntime/model.js';
import { figure, median, speedUps, withQuartiles } from '../support/interleave.js';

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

function sizeOf(specifier) {
  const bytes = readFileSync(new URL(import.meta.resolve(specifier)));
  return `${figure(bytes.length / 1000)} kB, ${figure(gzipSync(bytes).length / 1000)} kB gzipped`;
}

export function reportStartUp() {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
  const model = join(folder, 'model.onnx');
  writeFileSync(model, oneNodeModel(MODEL));
  const script = fileURLToPath(new URL('first-result.js', import.meta.url));
  const time = (library) => Number(execFileSync(process.execPath, [script, library, model]));
  const pairs = Array.from({ length: ROUNDS }, () => [time('nibblekit'), time('onnxruntime-web')]);
  rmSync(folder, { recursive: true });

  const [ours, theirs] = [0, 1].map((side) => pairs.map((pair) => pair[side]));
  console.log(`First result: ${figure(median(ours))} ms against onnxruntime-web's ${figure(median(theirs))} ms,`);
  console.log(`  ${withQuartiles(speedUps(ours, theirs))} times sooner`);
  console.log(
    `Download: ${sizeOf('nibblekit')}; its wasm alone is ${sizeOf('onnxruntime-web/ort-wasm-simd-threaded.wasm')}`,
  );
}
