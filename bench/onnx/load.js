// node --expose-gc bench/onnx/load.js MODEL [--as-download]
// Loads a text model from a path or URL in a fresh process, runs a few tokens, and prints the time and memory as JSON.
// --as-download takes a path through the code for URLs, without Node's fetch, whose garbage varies by tens of megabytes.
import { open } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { createKernels } from 'nibblekit';
import { createSession } from 'nibblekit/onnx';

const TOKENS = 8;
const [model, flag] = process.argv.slice(2);

/** Answers with a file, through one buffer. */
async function fetchFromDisk(url) {
  const file = await open(decodeURIComponent(new URL(url).pathname));
  const chunk = new Uint8Array(2 ** 20);
  async function pull(controller) {
    const { bytesRead } = await file.read(chunk);
    if (bytesRead > 0) controller.enqueue(chunk.subarray(0, bytesRead));
    else await file.close().then(() => controller.close());
  }
  const body = new ReadableStream({ pull, cancel: () => file.close() }, { highWaterMark: 0 });
  return new Response(body, { headers: { 'content-length': (await file.stat()).size } });
}

const isDownloaded = flag === '--as-download';
const source = isDownloaded ? `http://models.invalid${pathToFileURL(model).pathname}` : model;
const kernels = await createKernels();
// Node loads its HTTP classes at their first use, which is no part of a model's cost.
await new Response('').text();
globalThis.gc();
const [idleBytes, began] = [process.memoryUsage.rss(), performance.now()];
const session = await createSession(source, { kernels, ...(isDownloaded && { fetch: fetchFromDisk }) });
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
