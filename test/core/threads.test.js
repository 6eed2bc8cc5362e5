import { execFile } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import workerThreads from 'node:worker_threads';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { createKernels } from '../../src/core/index.ts';
import { Runtime } from '../../src/core/runtime/runtime.ts';
import { Kernel, TeamWord } from '../../src/generated/kernels.ts';
import { CaseData } from '../../src/oracle/cases/data.ts';
import { casesOf, KERNEL_OPERATIONS } from '../../src/reference/operations.ts';
import { listedCases } from '../../src/tools/audit/cases.ts';
import { expectSameResult, runPlain } from '../support/kernels-guards.js';
import { randomWeights } from '../support/kernels-weights.js';
import { BUILDS, expectSameBits } from '../support/kernels.js';

const random = new Random(1);
const [x, q] = [random.floats(13 * 512), randomWeights(random, { rows: 1001, cols: 512, zeroPoints: 'packed' })];
const keys = random.floats(300 * 128);

/** Calls large enough to be shared. */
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

test('every operation keeps its bits when its commands are cut into small chunks', async () => {
  const { name: simd, nk: one } = BUILDS.at(-1);
  const nk = await start({ simd, threads: 2 });
  const { share } = Runtime.prototype;
  const unshared = new Map(Object.entries(Kernel).map(([name, code]) => [code, name]));
  Runtime.prototype.share = function (kernel, job, units, unitWork, scratchBytes) {
    if (unitWork > 0 && units > 1) unshared.delete(kernel);
    share.call(this, kernel, job, units, unitWork && 1e7, scratchBytes);
  };
  onTestFinished(() => (Runtime.prototype.share = share));
  for (const op of KERNEL_OPERATIONS) {
    const listed = listedCases(op);
    for (const { shape } of listed.filter((_, i) => i % Math.ceil(listed.length / 50) === 0)) {
      const call = { op, shape, args: casesOf(op).build(shape, new CaseData(1, 'f32')) };
      expectSameResult(runPlain(nk, call), runPlain(one, call), `${op} ${JSON.stringify(shape)}`);
    }
  }
  expect(unshared.size, [...unshared.values()].join()).toBeLessThan(Object.keys(Kernel).length / 3);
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

/** Workers run `fault` while they hold a chunk, with the real loop as `serve`. */
const holdingChunk = (fault) => `{
  const { Instance } = WebAssembly;
  WebAssembly.Instance = function (module, imports) {
    const { serveCommands } = new Instance(module, imports).exports;
    function sabotaged(team, thread) {
      const words = new Int32Array(imports.env.memory.buffer, team);
      if (Atomics.load(words, ${TeamWord.unclaimed}) <= 0 || Atomics.sub(words, ${TeamWord.unclaimed}, 1) <= 0) return 1;
      const command = words.slice(0, ${TeamWord.count});
      // Goes on with a chunk of the command that it was in, whatever has happened to the team since.
      const serve = () => {
        words.set(command);
        words[${TeamWord.unclaimed}] = 1;
        serveCommands(team, thread);
      };
      ${fault};
    }
    return { exports: { serveCommands: sabotaged } };
  };
}`;

test.each([
  ['throws', "throw new Error('trap')", /a thread failed/],
  ['dies', 'process.exit()', /stopped answering/],
])('when a worker %s during a call, the result is still right', async (_, fault, reason) => {
  sabotageWorkers(holdingChunk(fault));
  const nk = await start({ threads: 2 });
  // On a busy machine the caller may take every chunk of a few calls itself.
  while (nk.info.threads === 2) expectBitsOfOneThread(nk);
  expectOneThread(nk, reason);
});

test('when a worker fails in a plan, no command runs twice on its own result', async () => {
  sabotageWorkers(holdingChunk("throw new Error('trap')"));
  const nk = await start({ threads: 2 });
  const ones = () => nk.tensor(new Float32Array(2 ** 18).fill(1));
  const [one, count, double, sum] = [ones(), ones(), ones(), ones()];
  const plan = nk.record(() => {
    nk.add(count, one, { out: count });
    nk.add(count, count, { out: double });
    nk.add(sum, double, { out: sum });
  });
  let [runs, want] = [0, 1];
  for (let more = 2; more > 0; more -= nk.info.threads === 1) {
    plan.run();
    want = Math.fround(want + 2 * (++runs + 1));
  }
  expect(sum.data.every((value) => value === want)).toBe(true);
  expectOneThread(nk, /a thread failed/);
});

describe('a worker that stalls in a chunk, and wakes after it was given up', () => {
  const [RUNNING, STALLED, WOKEN, DONE] = [0, 1, 2, 3];

  /** The worker outlives `terminate`, as it may for two seconds in Chromium. Resolves to the instance and `wake`. */
  async function startStalling() {
    const state = new Int32Array(new SharedArrayBuffer(4));
    const { postMessage, terminate } = workerThreads.Worker.prototype;
    vi.spyOn(workerThreads.Worker.prototype, 'terminate').mockImplementation(() => {});
    vi.spyOn(workerThreads.Worker.prototype, 'postMessage').mockImplementation(function (message) {
      onTestFinished(() => terminate.call(this));
      postMessage.call(this, { ...message, state });
    });
    sabotageWorkers(`
      let state;
      require('node:worker_threads').parentPort.once('message', (message) => ({ state } = message));
      ${holdingChunk(`
        Atomics.store(state, 0, ${STALLED});
        Atomics.wait(state, 0, ${STALLED});
        try { serve(); } finally { Atomics.store(state, 0, ${DONE}); }`)}`);
    const nk = await start({ threads: 2 });
    expect(state[0]).toBe(RUNNING);
    // The caller's patience is a count of short waits, which need not really pass.
    const { wait } = Atomics;
    vi.spyOn(Atomics, 'wait').mockImplementation((...args) => (state[0] === STALLED ? 'timed-out' : wait(...args)));
    async function wake() {
      expect(Atomics.exchange(state, 0, WOKEN)).toBe(STALLED);
      Atomics.notify(state, 0);
      await expect.poll(() => Atomics.load(state, 0), { timeout: 20_000 }).toBe(DONE);
    }
    return { nk, wake };
  }

  test('writes neither to `out` nor to memory that was reused', async () => {
    const { nk, wake } = await startStalling();
    // Enough rows for several slabs, so that the call goes on after the move.
    const rows = random.floats(600 * 512);
    const [input, out] = [nk.tensor(rows), nk.tensor(600 * 1008)];
    // Panel by panel, which is too little work to share.
    const panel = randomWeights(random, { rows: 16, cols: 512 });
    const packOn = (kernels) => {
      const matrix = kernels.pack(panel, { totalRows: 1008 });
      for (let row = 16; row < 1008; row += 16) matrix.setRows(panel, row);
      return matrix;
    };
    const w = packOn(nk);
    const options = { activations: 'int8-block' };
    let view, result;
    while (nk.info.threads === 2) result = nk.matmul(input, w, { ...options, out: (view = out.data) });
    const one = BUILDS.find(({ name }) => name === nk.info.simd).nk;
    expectSameBits(result, one.matmul(rows, packOn(one), options));
    expect([result.buffer === out.data.buffer, view[0]]).toEqual([true, NaN]);
    expect(() => nk.add(view, out)).toThrow('a must be a live view');

    for (const handle of [w, input]) handle.dispose();
    const later = nk.tensor(2 ** 20);
    for (const tensor of [out, later]) tensor.data.fill(7);
    const before = Buffer.from(new Uint8Array(out.data.buffer));
    await wake();
    expect(before.equals(new Uint8Array(out.data.buffer))).toBe(true);
    expectOneThread(nk, /stopped answering/);
  });

  test('ends the instance if there is no room for another memory', async () => {
    const { nk } = await startStalling();
    vi.spyOn(WebAssembly, 'Memory').mockImplementation(function () {
      throw new RangeError('not today');
    });
    expect(() => {
      for (;;) resultsOf(nk);
    }).toThrow('no memory to go on');
    expect(() => nk.tensor(1)).toThrow('disposed');
  });
});

test('idle workers sleep', async () => {
  const { postMessage } = workerThreads.Worker.prototype;
  let words;
  vi.spyOn(workerThreads.Worker.prototype, 'postMessage').mockImplementation(function (message) {
    words = new Int32Array(message.memory.buffer, message.team);
    postMessage.call(this, message);
  });
  resultsOf(await start({ threads: 3 }));
  // A notification counts the threads that were blocked in a wait, and so used no CPU.
  await expect.poll(() => Atomics.notify(words, TeamWord.unclaimed), { interval: 50, timeout: 20_000 }).toBe(2);
});

async function outputOf(script) {
  const options = { cwd: import.meta.dirname, timeout: 100_000, env: {} };
  const source = `import { createKernels } from 'nibblekit'; ${script}`;
  return (await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', source], options)).stdout;
}

test('a script exits without dispose', async () => {
  expect(await outputOf('console.log((await createKernels({ threads: 2 })).info.threads)')).toBe('2\n');
});

test.each([1, 2])('disposed instances of %i threads do not pile up, though their handles are kept', async (threads) => {
  const bytes = 100e6;
  const growth = await outputOf(`
    const before = process.memoryUsage.rss();
    const kept = [];
    for (let i = 0; i < 6; i++) {
      const nk = await createKernels({ threads: ${threads} });
      const tensor = nk.tensor(${bytes / 4});
      tensor.data.fill(1);
      nk.dispose();
      kept.push(nk, tensor);
    }
    console.log(process.resourceUsage().maxRSS * 1024 - before);`);
  // The last instance may still be on its way out while the next one fills.
  expect(growth / bytes).toBeLessThan(3);
});
