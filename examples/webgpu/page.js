import { checkBackend } from 'nibblekit/reference';
import * as ort from 'onnxruntime-web/webgpu';
import { onnxRuntimeBackend } from '../onnxruntime/backend.js';
import { wgslBackend } from './backend.js';
import kernel from './matmul.wgsl';

const [source, report] = ['source', 'report'].map((id) => document.getElementById(id));
source.value = kernel;

function checkOnClick(id, makeBackend) {
  const setBusy = (busy) => document.querySelectorAll('button').forEach((button) => (button.disabled = busy));
  document.getElementById(id).addEventListener('click', async () => {
    setBusy(true);
    report.textContent = 'Checking…';
    try {
      const adapter = await navigator.gpu?.requestAdapter();
      if (!adapter) throw new Error('This browser offers no WebGPU adapter.');
      report.textContent = String(await checkBackend(await makeBackend(adapter)));
    } catch (error) {
      report.textContent = error.message;
    }
    setBusy(false);
  });
}

checkOnClick('check-wgsl', async (adapter) => wgslBackend(await adapter.requestDevice(), source.value));

checkOnClick('check-onnxruntime', () =>
  onnxRuntimeBackend(ort, {
    executionProviders: ['webgpu'],
    // Otherwise an operator that WebGPU lacks runs on the CPU, and passes for a WebGPU kernel.
    extra: { session: { disable_cpu_ep_fallback: '1' } },
  }),
);
