// Serves the page on localhost: node examples/webgpu/serve.js
import { fileURLToPath } from 'node:url';
import { context } from 'esbuild';

const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier));
const ONNXRUNTIME_WASM = 'ort-wasm-simd-threaded.asyncify';

const bundler = await context({
  entryPoints: {
    index: pathOf('./index.html'),
    page: pathOf('./page.js'),
    [ONNXRUNTIME_WASM]: pathOf(`onnxruntime-web/${ONNXRUNTIME_WASM}.wasm`),
  },
  loader: { '.html': 'copy', '.wasm': 'copy', '.wgsl': 'text' },
  bundle: true,
  format: 'esm',
  outdir: 'served-from-memory',
  write: false,
});
const { port } = await bundler.serve({ host: '127.0.0.1' });
console.log(`http://127.0.0.1:${port}/`);
