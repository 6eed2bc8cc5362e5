import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createKernels } from '../../src/core/index.js';
import { tinyModel } from '../support/models.js';
import { folderOf, load, nk, slowKernels, someIds, tokensOf, turns } from './helpers.js';

const source = folderOf();
const WINDOWED = { model_type: 'qwen2', use_sliding_window: true, sliding_window: 9, max_window_layers: 1 };
const LONG_ROPE = {
  model_type: 'phi3',
  pad_token_id: 0,
  original_max_position_embeddings: 30,
  rope_scaling: { type: 'longrope', short_factor: Array(8).fill(1), long_factor: Array(8).fill(3) },
};

/** Each pass looks up its tokens once. */
async function countPasses(work) {
  const profile = nk.startProfile();
  await work();
  return profile.stop().rows.find(({ op }) => op === 'gather').calls;
}

/** Reads a reply, and awaits `afterEach` after each token. */
async function read(session, prompt, options, afterEach) {
  const tokens = [];
  for await (const { token } of session.generate(prompt, { stopTokens: [], ...options })) {
    tokens.push(token);
    await afterEach?.(tokens);
  }
  return tokens;
}

describe('with random arrivals', () => {
  // With so few tokens the text soon repeats, and guesses are often right.
  const ids = fc.array(fc.nat(11), { minLength: 1, maxLength: 40, size: 'max' });
  const visitor = fc.record({
    arrival: fc.nat(12),
    readingTurns: fc.constantFrom(0, 0, 1, 3),
    start: ids,
    logits: fc.constantFrom('last', 'all'),
    prompt: ids,
    maxTokens: fc.integer({ min: 1, max: 16 }),
    options: fc.constantFrom(
      {},
      { temperature: 1, topK: 5, seed: 3, logprobs: 2 },
      { repetitionPenalty: 1.2, lookahead: true },
      { lookahead: true },
      { lookahead: { ngramSize: 3, windowSize: 3, verifications: 2 } },
    ),
    /** The turns after which it is aborted, or disposed. */
    fate: fc.option(fc.tuple(fc.constantFrom('abort', 'dispose'), fc.nat(20)), { freq: 2 }),
  });

  async function visit(session, { start, logits, prompt, maxTokens, options }, readingTurns, signal) {
    const seen = [await session.forward(start, { logits, signal })];
    const processLogits = (row) => void seen.push(row.slice());
    for await (const token of session.generate(prompt, { ...options, maxTokens, processLogits, signal })) {
      seen.push(token);
      await turns(readingTurns);
    }
    return [...seen, await session.forward([1], { signal })];
  }

  async function arrive(model, { arrival, readingTurns, fate, ...wish }) {
    await turns(arrival);
    const [session, controller] = [model.session(), new AbortController()];
    if (fate) void turns(fate[1]).then(() => (fate[0] === 'abort' ? controller.abort() : session.dispose()));
    try {
      return await visit(session, wish, readingTurns, controller.signal);
    } catch (error) {
      if (!fate || !/aborted|disposed/.test(error.message)) throw error;
    } finally {
      session.dispose();
    }
  }

  it.each([
    ['floats', {}, { chunkLength: 128 }, 1],
    ['4 bits and a cache of 8', {}, { chunkLength: 12, quantize: { bits: 4 }, cacheBits: 8 }, 1],
    ['a window and a cache of 16', WINDOWED, { chunkLength: 10, cacheBits: 16 }, 1],
    ['a long RoPE', LONG_ROPE, { chunkLength: 48 }, 1],
    ['two threads', { hidden_size: 256, intermediate_size: 512 }, { chunkLength: 48, quantize: {} }, 2],
  ])('each reply has the tokens and logits that it has alone: %s', async (_, settings, options, threads) => {
    const files = folderOf(tinyModel({ ...settings, vocab_size: 12, eos_token_id: null }, 3), { tokenizer: false });
    const kernels = await createKernels({ threads });
    onTestFinished(() => kernels.dispose());
    const alone = (await load(files, options)).session();
    const shared = await load(files, { ...options, kernels: slowKernels(10, kernels) });
    let compared = 0;
    for (const visitors of fc.sample(fc.array(visitor, { minLength: 3, maxLength: 7 }), { seed: 4, numRuns: 5 })) {
      const results = await Promise.all(visitors.map((one) => arrive(shared, one)));
      for (const [i, result] of results.entries()) {
        alone.rewind(0);
        if (result) expect(result).toEqual(await visit(alone, visitors[i], 0));
        if (result) compared++;
      }
    }
    expect(compared).toBeGreaterThan(8);
  });
});

describe('replies share their passes', () => {
  const PROMPTS = [1, 2, 3, 4].map((length) => someIds(length));

  it.each([
    ['at once', () => undefined],
    ['after unequal chains of promises', (i) => someIds(20 * i).reduce((chain) => chain.then(), Promise.resolve())],
    ['after a turn of the event loop', () => turns(1)],
    ['after unequal counts of turns', (i) => turns(i)],
  ])('when each token is read %s', async (_, wait) => {
    const model = await load(source, { kernels: slowKernels(2) });
    const reply = (prompt, i) => read(model.session(), prompt, { maxTokens: 10 }, () => wait(i));
    expect(await countPasses(() => Promise.all(PROMPTS.map(reply)))).toBe(10);
  });

  it('also beside an idle session, and with an async processLogits', async () => {
    const model = await load(source, { kernels: slowKernels(2) });
    model.session();
    const reply = (prompt, i) => read(model.session(), prompt, { maxTokens: 10, processLogits: () => turns(i) });
    expect(await countPasses(() => Promise.all(PROMPTS.map(reply)))).toBe(10);
  });

  it('as far as a pass has room, in turn', async () => {
    const model = await load(source, { chunkLength: 2 });
    const order = [];
    const reply = (name) => read(model.session(), [1], { maxTokens: 4 }, () => order.push(name));
    expect(await countPasses(() => Promise.all([...'abcd'].map(reply)))).toBe(8);
    expect(order.join('')).toBe('abcd'.repeat(4));
  });

  it.each([4, 128])('with a long prompt, which starves neither side, in chunks of %i', async (chunkLength) => {
    const model = await load(source, { chunkLength });
    const [talker, listener] = [model.session(), model.session()];
    let [listening, tokensMeanwhile] = [];
    await read(talker, [1], { maxTokens: 100 }, ({ length }) => {
      listening ??= listener.forward(someIds(192)).then(() => (tokensMeanwhile = talker.position - 1 - length));
    });
    expect(tokensMeanwhile).toBeGreaterThanOrEqual(chunkLength === 4 ? 48 : 5);
    expect(tokensMeanwhile).toBeLessThanOrEqual(chunkLength === 4 ? 64 : 6);
  });
});

describe('a reply goes on', () => {
  it.each(['reader', 'processLogits'])('while the %s of another is stuck', async (who) => {
    const model = await load(source);
    const want = await tokensOf(model.session(), [1], { maxTokens: 20 });
    let release;
    const gate = new Promise((resolve) => (release = resolve));
    const processLogits = who === 'reader' ? undefined : () => gate;
    const stuck = read(model.session(), [1], { maxTokens: 20, processLogits }, () => gate);
    expect(await read(model.session(), [1], { maxTokens: 20 })).toEqual(want);
    release();
    expect(await stuck).toEqual(want);
  });

  it('without waiting again for a reader that was slow', async () => {
    const model = await load(source, { kernels: slowKernels(2) });
    const slow = model.session().generate([1], { stopTokens: [] });
    const waits = [];
    await read(model.session(), [1], { maxTokens: 6 }, async () => {
      const began = performance.now();
      await slow.next();
      waits.push(performance.now() - began);
    });
    expect(waits[0] - waits.at(-1)).toBeGreaterThan(1);
  });

  it('when another meets a NaN, or its processLogits throws', async () => {
    const broken = tinyModel();
    broken.tensors['model.embed_tokens.weight'].values[200 * 64] = NaN;
    const model = await load(folderOf(broken));
    const processLogits = () => Promise.reject(new Error('no grammar'));
    const results = await Promise.allSettled([
      read(model.session(), [3, 200], { maxTokens: 3 }),
      read(model.session(), [1], { maxTokens: 3 }),
      read(model.session(), [2], { processLogits }),
    ]);
    expect(results.map(({ value, reason }) => value ?? reason.message)).toEqual([
      expect.stringMatching(/its weight embedding holds a NaN/),
      await read(model.session(), [1], { maxTokens: 3 }),
      'no grammar',
    ]);
  });

  it('when a kernel fails on the rows of another', async () => {
    function attention(query, ...rest) {
      if (query.length === 7 * 64) throw new Error('seven rows');
      return nk.attention(query, ...rest);
    }
    const model = await load(source, { kernels: { ...nk, attention } });
    const results = await Promise.allSettled([3, 7, 5].map((length) => model.session().forward(someIds(length))));
    expect(results.map(({ value, reason }) => value ?? reason.message)).toEqual([
      await model.session().forward(someIds(3)),
      'seven rows',
      await model.session().forward(someIds(5)),
    ]);
  });

  it.each(['abort', 'dispose'])('when another leaves in the middle of a pass, by %s', async (how) => {
    const files = folderOf(tinyModel({ num_hidden_layers: 6 }));
    const controller = new AbortController();
    const model = await load(files, { kernels: slowKernels(30) });
    const [leaver, stayer] = [model.session(), model.session()];
    const left = leaver.forward(someIds(9), { signal: controller.signal }).catch((error) => error);
    const stayed = stayer.forward(someIds(5));
    await turns(3);
    if (how === 'abort') controller.abort();
    else leaver.dispose();
    expect((await left).message).toMatch(/aborted|disposed while it was running/);
    expect(await stayed).toEqual(await model.session().forward(someIds(5)));
    if (how === 'abort') expect(await leaver.forward(someIds(5))).toEqual(await stayed);
  });
});

describe('plans', () => {
  function counting() {
    const count = { recorded: 0, live: 0 };
    function record(calls) {
      const plan = nk.record(calls);
      count.recorded++;
      count.live++;
      return {
        length: plan.length,
        run: (...range) => plan.run(...range),
        dispose: () => (count.live--, plan.dispose()),
      };
    }
    return [count, { ...nk, record }];
  }

  it('are not recorded again at each step of a reply', async () => {
    const [count, kernels] = counting();
    const model = await load(source, { kernels });
    await Promise.all([3, 4].map((length) => read(model.session(), someIds(length), { maxTokens: 100 })));
    expect(count).toEqual({ recorded: 3, live: 1 });
  });

  it('are kept in a bounded number, and go with their session', async () => {
    const [count, kernels] = counting();
    const model = await load(source, { kernels });
    const [session, other] = [model.session(), model.session()];
    async function twice(runner, length) {
      for (let pass = 0; pass < 2; pass++) await runner.forward(someIds(length));
      runner.rewind(0);
    }
    await twice(session, 33);
    expect(count.live).toBe(0);
    for (let length = 1; length <= 20; length++) await twice(session, length);
    await twice(other, 1);
    expect(count.live).toBe(16);
    session.dispose();
    expect(count.live).toBe(1);
  });
});
