// Decoders, and the KV cache behind their `present` outputs.
import { describe, expect, onTestFinished, test } from 'vitest';
import { createKernels } from '../../src/core/index.ts';
import { createSession } from '../../src/onnx/index.ts';
import { builderDecoder, optimumDecoder } from './decoders.js';
import { Conversation, errorOf, paddedRows } from './feeds.js';
import { kernels, open, openPeer } from './graphs.js';

const CLOSE = 2e-5;
const tokens = (count, seed, batch = 1) => paddedRows(new Array(batch).fill(count), 'right', seed);

async function routesOf(run) {
  const profile = kernels.startProfile();
  await run();
  return profile.stop().rows;
}

test.each([
  ['the builder', builderDecoder(), ['right']],
  [
    'the builder, with q, k and v apart',
    builderDecoder({ packed: false, rotary_interleaved: 1, scale: 0.1 }),
    ['right'],
  ],
  ['the builder, with a window and a soft cap', builderDecoder({ local_window_size: 4, softcap: 1.5 }), ['right']],
  ['Optimum', optimumDecoder(), ['left', 'right']],
  ['Optimum, hiding by -Infinity', optimumDecoder({ hidden: -Infinity }), ['left']],
  [
    'Optimum, with a soft cap and a bias for each head',
    optimumDecoder({ hidden: -1e4, softcap: 1.5, slopes: true }),
    ['left'],
  ],
])('a decoder from %s agrees with ONNX Runtime', async (_, model, sides) => {
  const [session, peer] = [await open(model), await openPeer(model)];
  for (const [lengths, side] of [[[70]], ...sides.map((side) => [[6, 2, 9], side])]) {
    const [ours, theirs] = [new Conversation(session), new Conversation(peer)];
    let got, want;
    for (let step = 0; step < 5; step++) {
      const rows = step === 0 ? paddedRows(lengths, side) : tokens(step === 3 && !side ? 3 : 1, step, lengths.length);
      [got, want] = [await ours.next(rows), await theirs.next(rows)];
      expect(errorOf(got.logits, want.logits, rows.mask), `step ${step}`).toBeLessThan(CLOSE);
    }
    if (!side) for (const name of session.outputNames) expect(errorOf(got[name], want[name]), name).toBeLessThan(CLOSE);
  }
});

test("the builder's decoder takes padding on the left, though ONNX Runtime's operator does not", async () => {
  const session = await open(builderDecoder());
  const lastRow = ({ logits: { data, dims } }, row) =>
    data.subarray(((row + 1) * dims[1] - 1) * dims[2], (row + 1) * dims[1] * dims[2]);
  const lengths = [3, 8, 1];
  const [batch, ...alone] = [0, ...lengths].map(() => new Conversation(session));
  for (let step = 0; step < 3; step++) {
    const together = await batch.next(step === 0 ? paddedRows(lengths, 'left') : tokens(1, step, 3));
    for (const [row, length] of lengths.entries()) {
      expect(lastRow(together, row)).toEqual(lastRow(await alone[row].next(tokens(step === 0 ? length : 1, step)), 0));
    }
  }
  const gap = { ids: [[3, 0, 4]], mask: [[1, 0, 1]] };
  await expect(new Conversation(session).next(gap)).rejects.toThrow(/row 0 of the attention mask has padding between/);
});

test('a windowed cache gives what a whole one does, with or without room from the start', async () => {
  const settings = { local_window_size: 4 };
  const [whole, windowed] = [
    await open(builderDecoder(settings)),
    await open(builderDecoder({ ...settings, sliding_window_cache: 1 })),
  ];
  const [expected, growing, fixed, copied] = [whole, windowed, windowed, windowed].map(
    (session) => new Conversation(session, { slidingSlots: 6 }),
  );
  fixed.isWindowed = copied.isWindowed = () => true;
  for (const [step, count] of [5, 1, 1, 1, 9, 1, 1].entries()) {
    const { logits } = await expected.next(tokens(count, step));
    for (const other of [growing, fixed, copied])
      expect(errorOf((await other.next(tokens(count, step))).logits, logits)).toBeLessThan(CLOSE);
    copied.past = structuredClone(copied.past);
  }
  expect([growing, fixed].map(({ past }) => past['past_key_values.0.key'].dims[2])).toEqual([19, 6]);
});

describe.each([
  ['the builder', builderDecoder()],
  ['Optimum', optimumDecoder()],
])('the cache of a decoder from %s', (_, model) => {
  async function started() {
    const [session, peer] = [await open(model), await openPeer(model)];
    const [ours, theirs] = [new Conversation(session), new Conversation(peer)];
    await Promise.all([ours, theirs].map((conversation) => conversation.next(tokens(66, 0))));
    return { session, ours, theirs };
  }
  async function expectNext(ours, theirs, seed) {
    const [got, want] = [await ours.next(tokens(1, seed)), await theirs.next(tokens(1, seed))];
    expect(errorOf(got.logits, want.logits)).toBeLessThan(CLOSE);
  }
  const expectSamePast = (ours, theirs) =>
    Object.keys(ours.past).forEach((name) =>
      expect(errorOf(ours.past[name], theirs.past[name]), name).toBeLessThan(CLOSE),
    );
  /** One token's keys and values in each of two layers, read and written. */
  const ONE_TOKEN = 2 * 2 * 2 * 16 * 8;
  const appendedBytes = async (run) => (await routesOf(run)).find(({ op }) => op === 'appendCache').bytes;

  test('stays in wasm memory, where each step adds one token', async () => {
    const { ours } = await started();
    expect(await appendedBytes(() => ours.next(tokens(1, 1)))).toBe(ONE_TOKEN);
  });

  test('can be fed back from any earlier step, which all stay true', async () => {
    const { ours, theirs } = await started();
    const forks = [[ours.branch(), theirs.branch()]];
    for (let seed = 1; seed < 5; seed++) {
      await expectNext(ours, theirs, seed);
      forks.push([ours.branch(), theirs.branch()]);
    }
    for (const [fork, peerFork] of [...forks, ...forks].reverse())
      await expectNext(fork.branch(), peerFork.branch(), 9);
    await expectNext(ours, theirs, 10);
    for (const pair of forks) expectSamePast(...pair);
  });

  test('can be edited, swapped and cut', async () => {
    const { ours, theirs } = await started();
    const [key, value] = ['past_key_values.0.key', 'past_key_values.0.value'];
    const edits = [
      (past) => past[value].data.fill(2, 0, 500),
      (past) => ([past[key], past[value]] = [past[value], past[key]]),
      (past) => (past[key] = past['past_key_values.1.key']),
      (past) => (past[key] = { type: 'float32', dims: past[key].dims, data: past[key].data.map((x) => -x) }),
    ];
    for (const [seed, edit] of edits.entries()) {
      for (const { past } of [ours, theirs]) edit(past);
      await expectNext(ours, theirs, seed);
    }
    expectSamePast(ours, theirs);
  });

  test('stays there for conversations that take turns, and leaves once they end', async () => {
    const { session, ours } = await started();
    const all = [ours, new Conversation(session), new Conversation(session)];
    for (let round = 0; round < 3; round++) for (const one of all) await one.next(tokens(1, round));
    for (const one of all) expect(await appendedBytes(() => one.next(tokens(1, 5)))).toBe(ONE_TOKEN);
    const usedAfter = async (count) => {
      for (let i = 0; i < count; i++) await new Conversation(session).next(tokens(20, i));
      return kernels.memoryUsage().usedBytes;
    };
    expect(await usedAfter(6)).toBe(await usedAfter(20));
  });

  test('outlives its session, and serves another', async () => {
    const [{ ours: earlier, theirs }, own] = [await started(), await createSession(model)];
    const ours = new Conversation(own);
    await ours.next(tokens(66, 0));
    const other = Object.assign(ours.branch(), { runner: earlier.runner });
    await expectNext(other, theirs.branch(), 1);
    own.dispose();
    expectSamePast(ours, theirs);
  });
});

test('a node follows its accuracy level, unless the option says otherwise', async () => {
  const formsOf = async (level, activations) => {
    const session = await open(builderDecoder({ level }), { activations });
    const rows = await routesOf(() => new Conversation(session).next(tokens(1)));
    return [...new Set(rows.filter(({ op }) => op.startsWith('matmul')).map(({ route }) => route))];
  };
  expect([await formsOf(0), await formsOf(4), await formsOf(0, 'int8-block'), await formsOf(4, 'f32')]).toEqual([
    ['f32-row'],
    ['int8-block-row'],
    ['int8-block-row'],
    ['f32-row'],
  ]);
});

test('decoding runs as plans, with the same bits on two threads', async () => {
  const threaded = await createKernels({ threads: 2 });
  onTestFinished(() => threaded.dispose());
  let [matmuls, plans] = [0, 0];
  const counting = {
    ...threaded,
    matmul: (...args) => (matmuls++, threaded.matmul(...args)),
    record: (calls) => (plans++, threaded.record(calls)),
  };
  const session = await open(builderDecoder({ level: 4 }), { kernels: counting });
  const [ours, expected] = [session, await open(builderDecoder({ level: 4 }))].map(
    (runner) => new Conversation(runner),
  );
  for (let step = 0; step < 8; step++) {
    if (step === 4) [matmuls, plans] = [0, 0];
    const rows = tokens(step === 0 ? 90 : 1, step);
    expect((await ours.next(rows)).logits).toEqual((await expected.next(rows)).logits);
  }
  expect({ matmuls, plans }).toEqual({ matmuls: 0, plans: 0 });
});
