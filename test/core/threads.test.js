import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import workerThreads from 'node:worker_threads';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { createKernels } from '../../src/index.ts';
import { SIGNAL } from '../../src/runtime/chunks.ts';
import { randomWeights } from '../support/kernels-weights.js';
import { BUILDS, expectSameBits } from '../support/kernels.js';

const random = new Random(1);
const [x, q] = [random.floats(13 * 512), randomWeights(random, { rows: 1001, cols: 512, zeroPoints: 'packed' })];
const keys = random.floats(300 * 128);

/** Calls large enough to be shared, on every kernel that threads run. */
function resultsOf(nk) {
  const w = nk.pack(q);
  return [
    ...['f32', 'int8-block', 'int8-row'].flatMap((activations) =>
      [x, x.subarray(0, 512)].map((rows) => nk.matmul(rows, w, { activations })),
    ),
    nk.attention(x, keys, keys, { heads: 8, kvHeads: 2, headDim: 64, causal: true }),
  ];
}

async function start(options) {
  const nk = await createKernels(options);
  onTestFinished(() => nk.dispose());
  return nk;
}

function expectBitsOfOneThread(nk) {
  const want = resultsOf(BUILDS.find(({ name }) => name === nk.info.simd).nk);
  resultsOf(nk).forEach((result, i) => expectSameBits(result, want[i], `call ${i}`));
}

function expectOneThread(nk, reason) {
  expect(nk.info).toMatchObject({ threads: 1, notes: expect.arrayContaining([expect.stringMatching(reason)]) });
  expectBitsOfOneThread(nk);
}

/** Workers run `prelude` before their own program. */
function sabotageWorkers(prelude) {
  const { Worker } = workerThreads;
  vi.spyOn(workerThreads, 'Worker').mockImplementation(function (source, options) {
    return new Worker(`${prelude};\n${source}`, options);
  });
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  vi.useRealTimers();
});

describe.each(BUILDS)('$name', ({ name: simd }) => {
  test.each([2, 3, availableParallelism() + 3])(
    '%i threads give the bits of one, also after memory grows',
    async (threads) => {
      const nk = await start({ simd, threads });
      expectBitsOfOneThread(nk);
      nk.tensor(2 ** 24);
      expectBitsOfOneThread(nk);
      expect(nk.info.threads).toBe(threads);
    },
  );
});

test('with no SharedArrayBuffer', async () => {
  vi.stubGlobal('SharedArrayBuffer', undefined);
  expectOneThread(await start({ threads: 2 }), /no SharedArrayBuffer/);
});

test('when a shared memory is refused, or only a smaller one is granted', async () => {
  const { Memory } = WebAssembly;
  let mostPages = 0;
  vi.spyOn(WebAssembly, 'Memory').mockImplementation(function (limits) {
    if (limits.shared && limits.maximum > mostPages) throw new RangeError('not today');
    return new Memory(limits);
  });
  expectOneThread(await start({ threads: 2 }), /refused a shared memory \(not today\)/);
  mostPages = 8192;
  expect((await start({ threads: 2 })).info).toMatchObject({
    threads: 2,
    notes: expect.arrayContaining([expect.stringContaining('limited to 536870912')]),
  });
});

test('when a worker fails as it starts', async () => {
  sabotageWorkers("throw new Error('broken')");
  expectOneThread(await start({ threads: 3 }), /a worker did not start \(broken\)/);
});

test('when a worker never answers', async () => {
  sabotageWorkers('Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const starting = start({ threads: 2 });
  while (vi.getTimerCount() === 0) await new Promise(setImmediate);
  await vi.runAllTimersAsync();
  expectOneThread(await starting, /no answer in 10 s/);
});

test.each([
  ['throws', "throw new Error('trap')", /a thread failed/],
  ['dies', 'process.exit()', /stopped answering/],
])('when a worker %s during a call, the result is still right', async (_, fault, reason) => {
  sabotageWorkers(`WebAssembly.Instance = class { exports = new Proxy({}, { get: () => () => { ${fault} } }) }`);
  const nk = await start({ threads: 2 });
  // On a busy machine the caller may take every chunk of a few calls itself.
  while (nk.info.threads === 2) expectBitsOfOneThread(nk);
  expectOneThread(nk, reason);
});

test('idle workers sleep', async () => {
  const { postMessage } = workerThreads.Worker.prototype;
  let control;
  vi.spyOn(workerThreads.Worker.prototype, 'postMessage').mockImplementation(function (message) {
    ({ control } = message);
    postMessage.call(this, message);
  });
  resultsOf(await start({ threads: 3 }));
  // A notification counts the threads that were blocked in a wait, and so used no CPU.
  await expect.poll(() => Atomics.notify(control, SIGNAL), { interval: 50, timeout: 20_000 }).toBe(2);
});

test('a script exits without dispose', async () => {
  const script =
    "const nk = await (await import('nibblekit')).createKernels({ threads: 2 }); console.log(nk.info.threads)";
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], {
    cwd: import.meta.dirname,
    timeout: 60_000,
    env: {},
  });
  expect(stdout).toBe('2\n');
});
