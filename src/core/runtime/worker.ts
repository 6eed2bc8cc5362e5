// The whole program of a worker. The build turns it into a string.
import { runChunks, SIGNAL, SLEEPERS, spinWhile, STOPPED, type WorkerStart } from './chunks.js';
import type { KernelExports } from '../../generated/kernels.js';

function serve({ module, memory, control, thread, spinMs }: WorkerStart, reportReady: () => void): void {
  const kernels = new WebAssembly.Instance(module, { env: { memory } }).exports as unknown as KernelExports;
  reportReady();
  for (;;) {
    const signal = Atomics.load(control, SIGNAL);
    if (Atomics.load(control, STOPPED)) return;
    runChunks(control, kernels, thread);
    if (spinWhile(control, SIGNAL, signal, spinMs)) continue;
    Atomics.add(control, SLEEPERS, 1);
    Atomics.wait(control, SIGNAL, signal);
    Atomics.sub(control, SLEEPERS, 1);
  }
}

const port = globalThis.process?.getBuiltinModule?.('node:worker_threads').parentPort;
if (port) port.once('message', (start: WorkerStart) => serve(start, () => port.postMessage('ready')));
else onmessage = ({ data }: MessageEvent<WorkerStart>) => serve(data, () => postMessage('ready'));
