// Run as a fresh process: prints the ms from importing a library to its first 64 x 64 int4 matmul.
import { readFileSync } from 'node:fs';

const [library, modelPath] = process.argv.slice(2);
const x = new Float32Array(64).fill(1);
const started = performance.now();
let y;
if (library === 'nibblekit') {
  const nk = await (await import('nibblekit')).createKernels();
  const data = new Uint8Array(64 * 32).fill(0x99);
  y = nk.matmul(
    x,
    nk.pack({ rows: 64, cols: 64, bits: 4, blockSize: 32, data, scales: new Float32Array(128).fill(1) }),
  );
} else {
  const ort = await import('onnxruntime-web');
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(readFileSync(modelPath));
  y = (await session.run({ x: new ort.Tensor(x, [1, 64]) })).y.data;
}
const ms = performance.now() - started;
if (y[0] !== 64) throw new Error(`${library} gave ${y[0]}, not 64`);
console.log(ms);
