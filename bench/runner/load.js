// node --expose-gc bench/runner/load.js MODEL ['{ loadModel options }']
// Loads a model in a fresh process, fills a short context, and prints the time and the process's memory as JSON.
import { inspectModel, loadModel } from 'nibblekit/llm';

const [source, json = '{}'] = process.argv.slice(2);
const options = JSON.parse(json);
const heapBytes = () => (globalThis.gc(), process.memoryUsage().heapUsed);
const idleHeapBytes = heapBytes();
const idleBytes = process.memoryUsage.rss();
const began = performance.now();
const model = await loadModel(source, options);
const loadMs = performance.now() - began;

const session = model.session();
const prompt = model.hasTokenizer ? model.encode('Once upon a time') : [1];
const generated = [];
for await (const { token } of session.generate(prompt, { maxTokens: 8, stopTokens: [] })) generated.push(token);
// A cache takes its pages only as it fills, so the whole cache is added to what it reports.
const grownBytes = 1024 * process.resourceUsage().maxRSS - idleBytes;
const { weightBytes, sessionBytes, cacheBytes } = await inspectModel(source, options);
const peakBytes = grownBytes + cacheBytes;
const tokenizerBytes = heapBytes() - idleHeapBytes;
console.log(JSON.stringify({ loadMs, peakBytes, weightBytes, tokenizerBytes, sessionBytes, generated }));
model.dispose();
