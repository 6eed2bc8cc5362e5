// Checks onnxruntime-web's wasm kernels: node examples/onnxruntime/check-wasm.js
import { checkBackend } from 'nibblekit/reference';
import * as ort from 'onnxruntime-web';
import { onnxRuntimeBackend } from './backend.js';

ort.env.wasm.numThreads = 1;
console.log(String(await checkBackend(onnxRuntimeBackend(ort))));
