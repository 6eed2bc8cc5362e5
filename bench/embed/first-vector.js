// Run as a fresh process: prints the ms from importing a library to the first vector, with the model on disk.
import { readFileSync } from 'node:fs';

const [library, path] = process.argv.slice(2);
const started = performance.now();
if (library === 'nibblekit') {
  const { loadEmbedder } = await import('nibblekit/llm');
  await (await loadEmbedder(path, { quantize: { bits: 8 } })).embed(['Hello world']);
} else {
  // The peer is spared the tokenizer, and given the ids.
  const { loadPeer } = await import('./peer.js');
  await (
    await loadPeer(readFileSync(path))
  )([[101, 7592, 2088, 102]]);
}
console.log(performance.now() - started);
