// Starts a worker on each kind of platform.
import { WORKER_SOURCE } from '../../generated/embedded.js';
import type { WorkerStart } from './worker.js';

const START_TIMEOUT_MS = 10_000;

export interface RunningWorker {
  postMessage(start: WorkerStart): void;
  terminate(): unknown;
}

type Launcher = (ready: () => void, fail: (error: Error) => void) => RunningWorker;

class NoAnswer extends Error {}

async function launch(launcher: Launcher, start: WorkerStart): Promise<RunningWorker> {
  let worker: RunningWorker | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await new Promise<void>((ready, fail) => {
      timer = setTimeout(() => fail(new NoAnswer(`no answer in ${START_TIMEOUT_MS / 1000} s`)), START_TIMEOUT_MS);
      worker = launcher(ready, fail);
      worker.postMessage(start);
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
  (ready, fail) => {
    const worker = new Worker(WORKER_SOURCE, { eval: true, execArgv: [] });
    worker.on('error', fail).once('exit', () => fail(new Error('it exited')));
    worker.once('message', () => {
      // An idle worker must not keep a finished script alive.
      worker.unref();
      ready();
    });
    return worker;
  };

const webLauncher =
  (create: () => Worker): Launcher =>
  (ready, fail) => {
    const worker = create();
    worker.onmessage = ready;
    worker.onerror = (event) => {
      event.preventDefault();
      fail(new Error(event.message || 'its script did not load; a Content-Security-Policy needs worker-src blob:'));
    };
    return worker;
  };

/** Vite and webpack emit the file for this exact form; for a URL made elsewhere, Vite would inline it as data:. */
const workerFromFile = () => new Worker(new URL('./nibblekit-worker.js', import.meta.url), { type: 'module' });

export async function spawnWorker(start: WorkerStart): Promise<RunningWorker> {
  const threads = globalThis.process?.getBuiltinModule?.('node:worker_threads');
  if (threads) return launch(nodeLauncher(threads), start);
  const blob = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' }));
  const workerFromBlob = () => new Worker(blob, { type: 'module' });
  try {
    return await launch(webLauncher(workerFromBlob), start);
  } catch (error) {
    if (error instanceof NoAnswer) throw error;
    // A Content-Security-Policy may forbid blob: workers and allow the site's own files. If it has no such file, the
    // first failure is the one to report.
    return await launch(webLauncher(workerFromFile), start).catch(() => {
      throw error;
    });
  } finally {
    URL.revokeObjectURL(blob);
  }
}
