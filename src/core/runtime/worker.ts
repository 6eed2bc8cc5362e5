// The whole program of a worker. The build turns it into a string.
import { type KernelExports, TeamWord } from '../../generated/kernels.js';

export interface WorkerStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  /** The address of the words that the threads share. */
  team: number;
  /** The caller is thread 0. */
  thread: number;
  /** How long to look for the next command before sleeping. */
  spinMs: number;
}

function serve({ module, memory, team, thread, spinMs }: WorkerStart, reportReady: () => void): void {
  const kernels = new WebAssembly.Instance(module, { env: { memory } }).exports as unknown as KernelExports;
  const words = new Int32Array(memory.buffer, team, TeamWord.count);
  reportReady();
  for (let idleSince = 0; ;) {
    // Stopping changes this word too, so that it cannot come unseen between the look at `stopped` and the wait.
    const unclaimed = Atomics.load(words, TeamWord.unclaimed);
    if (Atomics.load(words, TeamWord.stopped)) return;
    try {
      if (kernels.serveCommands(team, thread)) idleSince = performance.now();
    } catch {
      Atomics.store(words, TeamWord.failed, 1);
      return;
    }
    if (unclaimed > 0 || performance.now() - idleSince < spinMs) continue;
    Atomics.add(words, TeamWord.sleepers, 1);
    Atomics.wait(words, TeamWord.unclaimed, unclaimed);
    Atomics.sub(words, TeamWord.sleepers, 1);
    idleSince = performance.now();
  }
}

const port = globalThis.process?.getBuiltinModule?.('node:worker_threads').parentPort;
if (port) port.once('message', (start: WorkerStart) => serve(start, () => port.postMessage('ready')));
else onmessage = ({ data }: MessageEvent<WorkerStart>) => serve(data, () => postMessage('ready'));
