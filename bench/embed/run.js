// all-MiniLM-L6-v2 at int8 beside onnxruntime-web, on one thread and the same token ids.
//
//   npm run bench:embed -- FOLDER model_quantized.onnx [MODEL.gguf]
//
// FOLDER is sentence-transformers/all-MiniLM-L6-v2, and the ONNX file is from Xenova/all-MiniLM-L6-v2.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createKernels } from 'nibblekit';
import { loadEmbedder } from 'nibblekit/llm';
import { MACHINE, printTable } from '../support/data.js';
import { figure, interleave, median, speedUps, withQuartiles } from '../support/interleave.js';
import { loadPeer } from './peer.js';

const [folder, onnx, gguf] = process.argv.slice(2);
if (!onnx) throw new Error('usage: npm run bench:embed -- FOLDER model_quantized.onnx [MODEL.gguf]');

const STORY =
  'The old lighthouse keeper opened his notebook and wrote down the three things he had seen that night. A ship had ' +
  'passed without lights, the tide had come in an hour early, and someone had been singing on the rocks below. ';
const cosine = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

const float = await loadEmbedder(folder);
const [first, ...words] = float.encode(STORY.repeat(5), { truncate: true });
const textOf = (length, from = 0) => [first, ...words.slice(from, from + length - 2), words.at(-1)];
// Texts of one length, so that the peer pads nothing; and mixed ones, which it pads to the longest.
const CASES = {
  '1 text of 128 tokens': [textOf(128)],
  '32 texts of 16 tokens': Array.from({ length: 32 }, (_, i) => textOf(16, i)),
  '32 texts of 8 to 23 tokens': Array.from({ length: 32 }, (_, i) => textOf(8 + (i % 16), i)),
};

const peer = await loadPeer(readFileSync(onnx));
const builds = [...new Set([float.kernels.info.simd, 'simd128'])];
const embedders = [];
for (const simd of builds)
  embedders.push(await loadEmbedder(folder, { kernels: await createKernels({ simd }), quantize: { bits: 8 } }));

const rows = [];
for (const [name, texts] of Object.entries(CASES)) {
  const calls = [async () => peer(texts), ...embedders.map((embedder) => async () => embedder.embed(texts))];
  const [theirs, ...ours] = await interleave(calls, { rounds: 5 });
  const want = await float.embed(texts);
  const leastCosine = async (call) =>
    Math.min(...(await call()).map((vector, i) => cosine(vector, want[i]))).toFixed(5);
  for (const [i, simd] of builds.entries()) {
    rows.push({
      Input: name,
      Build: simd,
      'Ours, ms': figure(median(ours[i])),
      'Peer, ms': figure(median(theirs)),
      'Speed-up': withQuartiles(speedUps(ours[i], theirs)),
      'Our cosine with float': await leastCosine(calls[i + 1]),
      "The peer's": await leastCosine(calls[0]),
    });
  }
}
console.log(MACHINE);
printTable(rows);

const script = fileURLToPath(new URL('first-vector.js', import.meta.url));
const starts = [
  ['nibblekit', folder, join(folder, 'model.safetensors')],
  ...(gguf ? [['nibblekit', gguf, gguf]] : []),
  ['onnxruntime-web', onnx, onnx],
];
printTable(
  starts.map(([library, source, file]) => {
    const times = Array.from({ length: 3 }, () => Number(execFileSync(process.execPath, [script, library, source])));
    return {
      Library: library,
      Weights: basename(file),
      MB: figure(statSync(file).size / 1e6),
      'First vector, ms': figure(median(times)),
    };
  }),
);
