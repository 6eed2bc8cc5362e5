import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { countingIds, startOurs, timeRun } from './runners.js';

const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** The size of the wasm memory after a prefill and a step. */
export async function measureWasmMemory({ file, ...options }) {
  const runner = await startOurs(file, options);
  await timeRun(runner, 0, countingIds(runner.model, 300), 2);
  const { memoryBytes, peakBytes } = runner.model.kernels.memoryUsage();
  runner.dispose();
  return { 'wasm memory': megabytes(memoryBytes), 'most of it in use': megabytes(peakBytes) };
}

/** In a fresh process. */
export function measureLoad({ file }) {
  const script = fileURLToPath(new URL('load.js', import.meta.url));
  const { loadMs, ...sizes } = JSON.parse(execFileSync(process.execPath, ['--expose-gc', script, file]));
  const parts = ['weight', 'tokenizer', 'session', 'peak'].map((part) => [part, megabytes(sizes[`${part}Bytes`])]);
  return { load: `${loadMs.toFixed(0)} ms`, ...Object.fromEntries(parts) };
}
