// Starts a worker on each kind of platform.
import { WORKER_SOURCE } from '../generated/embedded.js';
import type { WorkerStart } from './chunks.js';

const START_TIMEOUT_MS = 10_000;

export interface RunningWorker {
  terminate(): unknown;
}

type Launcher = (start: WorkerStart, ready: () => void, fail: (error: Error) => void) => RunningWorker;

async function launch(launcher: Launcher, start: WorkerStart): Promise<RunningWorker> {
  let worker: RunningWorker | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await new Promise<void>((ready, fail) => {
      timer = setTimeout(() => fail(new Error(`no answer in ${START_TIMEOUT_MS / 1000} s`)), START_TIMEOUT_MS);
      worker = launcher(start, ready, fail);
    });
    return worker!;
  } catch (error) {
    worker?.terminate();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

const nodeLauncher =
  ({ Worker }: typeof import('node:worker_threads')): Launcher =>
  (start, ready, fail) => {
    const worker = new Worker(WORKER_SOURCE, { eval: true, execArgv: [] });
    worker.on('error', fail).once('exit', () => fail(new Error('it exited')));
    worker.once('message', () => {
      // An idle worker must not keep a finished script alive.
      worker.unref();
      ready();
    });
    worker.postMessage(start);
    return worker;
  };

const webLauncher =
  (url: string | URL): Launcher =>
  (start, ready, fail) => {
    const worker = new Worker(url, { type: 'module' });
    worker.onmessage = ready;
    worker.onerror = (event) => {
      event.preventDefault();
      fail(new Error(event.message || 'its script did not load; a Content-Security-Policy needs worker-src blob:'));
    };
    worker.postMessage(start);
    return worker;
  };

export async function spawnWorker(start: WorkerStart): Promise<RunningWorker> {
  const threads = globalThis.process?.getBuiltinModule?.('node:worker_threads');
  if (threads) return launch(nodeLauncher(threads), start);
  const blob = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' }));
  try {
    return await launch(webLauncher(blob), start);
  } catch {
    // A Content-Security-Policy may forbid blob: workers and allow the page's own files.
    return await launch(webLauncher(new URL('./worker.js', import.meta.url)), start);
  } finally {
    URL.revokeObjectURL(blob);
  }
}
