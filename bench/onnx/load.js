// node --expose-gc bench/onnx/load.js MODEL
// Loads a text model from a path or URL in a fresh process, runs a few tokens, and prints the time and memory as JSON.
import { createKernels } from 'nibblekit';
import { createSession } from 'nibblekit/onnx';

const TOKENS = 8;
const [source] = process.argv.slice(2);

const kernels = await createKernels();
// Node's fetch takes tens of megabytes for any large download, even one that is thrown away. That counts as idle.
for (const url of URL.canParse(source) ? [source, `${source}_data`] : []) {
  await (await fetch(url)).body?.pipeTo(new WritableStream());
}
globalThis.gc();
const [idleBytes, began] = [process.memoryUsage.rss(), performance.now()];
const session = await createSession(source, { kernels });
const [loadMs, weightBytes] = [performance.now() - began, kernels.memoryUsage().usedBytes];

const feedOf = ({ type, shape }) =>
  type === 'int64'
    ? { type, dims: [1, TOKENS], data: new BigInt64Array(TOKENS).fill(1n) }
    : { type, dims: [1, shape[1], 0, shape[3]], data: new Float32Array(0) };
const outputs = await session.run(
  Object.fromEntries(session.inputMetadata.map((input) => [input.name, feedOf(input)])),
);
const peakBytes = 1024 * process.resourceUsage().maxRSS - idleBytes;
const outputBytes = Object.values(outputs).reduce((sum, { data }) => sum + data.byteLength, 0);
console.log(JSON.stringify({ loadMs, peakBytes, weightBytes, outputBytes }));
