import { describe, expect, it } from 'vitest';
import { ContextFullError, loadModel } from '../../src/llm/index.js';
import { createKernels } from '../../src/core/index.js';
import { tinyModel } from '../support/models.js';
import { collect, folderOf, load, logitsOf, nk, slowKernels, someIds, tokensOf, turns } from './helpers.js';

const argmax = (values) => values.indexOf(Math.max(...values));

describe('forward', () => {
  it.each([undefined, { bits: 4 }])('gives the same bits however the tokens are cut (%o)', async (quantize) => {
    const ids = someIds(70);
    const whole = await logitsOf(await load(folderOf(), { quantize }), ids);
    const width = whole.length / ids.length;
    for (const chunkLength of [1, 7, 64]) {
      const model = await load(folderOf(), { quantize, chunkLength });
      expect(await logitsOf(model, ids)).toEqual(whole);
      const session = model.session();
      expect(await session.forward(ids.slice(0, 30))).toEqual(whole.subarray(29 * width, 30 * width));
      expect(await session.forward(Int32Array.from(ids.slice(30)))).toEqual(whole.subarray(-width));
    }
  });

  it('gives the same bits on two threads', async () => {
    const source = folderOf(tinyModel({ hidden_size: 256, intermediate_size: 512 }));
    const kernels = await createKernels({ threads: 2 });
    const threaded = await logitsOf(await loadModel(source, { kernels, quantize: {} }), someIds(40));
    kernels.dispose();
    expect(threaded).toEqual(await logitsOf(await load(source, { quantize: {} }), someIds(40)));
  });

  it('rewinds, and reuses a shared prefix', async () => {
    const model = await load(folderOf());
    const want = await model.session().forward(someIds(20));
    const session = model.session();
    await session.forward([...someIds(11), ...someIds(25, 90)]);
    expect(session.reusePrefix(someIds(20))).toEqual(someIds(9, 11));
    expect(await session.forward(someIds(9, 11))).toEqual(want);
    expect(await session.forward(session.reusePrefix(someIds(20)))).toEqual(want);
    session.rewind(0);
    expect(await session.forward(someIds(20))).toEqual(want);
    expect(() => session.rewind(21)).toThrow(/position must be an integer from 0 to 20/);
  });

  it('throws an error that a program can recognise when the context is full', async () => {
    const session = (await load(folderOf(), { contextLength: 32 })).session();
    await session.forward([1, 2]);
    for (const call of [session.forward(someIds(31)), session.generate(someIds(31)).next()].map((p) =>
      p.catch((e) => e),
    )) {
      expect(await call).toBeInstanceOf(ContextFullError);
      expect(await call).toMatchObject({ name: 'RangeError', code: 'CONTEXT_FULL', needed: 33, contextLength: 32 });
    }
  });

  it.each([
    [/ids must hold at least one token/, []],
    [/ids\[1\] must be an integer from 0 to 263, got 264/, [1, 264]],
    [/ids must be an array of token ids/, 'text'],
    [/ids has 31 tokens, but the context of 32 has room for 30/, someIds(31)],
    [/logits must be one of/, [1], { logits: 'first' }],
  ])('refuses and changes nothing: %s', async (message, ids, options = {}) => {
    const model = await load(folderOf(), { contextLength: 32 });
    const session = model.session();
    await session.forward([1, 2]);
    await expect(session.forward(ids, options)).rejects.toThrow(message);
    expect(await session.forward([3])).toEqual(await model.session().forward([1, 2, 3]));
  });
});

describe('generate', () => {
  it('takes the likeliest token of each forward', async () => {
    const model = await load(folderOf());
    const stepped = model.session();
    const want = [argmax(await stepped.forward(someIds(5)))];
    while (want.length < 20) want.push(argmax(await stepped.forward(want.slice(-1))));
    const session = model.session();
    expect(await tokensOf(session, someIds(5), { maxTokens: 20 })).toEqual(want);
    expect(session.stats).toMatchObject({ steps: 20, tokens: 20, promptTokens: 5, stopped: 'maxTokens' });
    expect(session.stats.decodeTokensPerSecond).toBeGreaterThan(0);
  });

  it('keeps what it yielded, so that the next call goes on from there', async () => {
    const model = await load(folderOf());
    const want = await tokensOf(model.session(), [1], { maxTokens: 12 });
    const session = model.session();
    expect(await tokensOf(session, [1], { maxTokens: 0 })).toEqual([]);
    expect(await tokensOf(session, [], { maxTokens: 5 })).toEqual(want.slice(0, 5));
    expect(await tokensOf(session, [want[5]], { maxTokens: 6 })).toEqual(want.slice(6));
    expect(await session.forward([9])).toEqual(await model.session().forward([1, ...want, 9]));
  });

  it("stops before the model's EOS, and at the last slot", async () => {
    const free = await tokensOf((await load(folderOf(), { contextLength: 30 })).session(), [1]);
    expect(free).toHaveLength(29);
    const session = (await load(folderOf(tinyModel({ eos_token_id: free[6] })), { contextLength: 30 })).session();
    expect((await collect(session.generate([1]))).tokens).toEqual(free.slice(0, free.indexOf(free[6])));
    expect(session.stats.stopped).toBe('stopToken');
    await tokensOf(session, []);
    expect([session.stats.stopped, session.position]).toEqual(['context', 30]);
  });

  it('allocates no tensors, and nothing at all for a step within a page of the cache', async () => {
    let tensors = 0;
    const kernels = { ...nk, tensor: (...args) => (tensors++, nk.tensor(...args)) };
    const session = (await load(folderOf(), { kernels, quantize: {} })).session();
    await tokensOf(session, someIds(70), { maxTokens: 5 });
    const before = [tensors, nk.memoryUsage().usedBytes];
    await tokensOf(session, [], { maxTokens: 20 });
    await tokensOf(session, [], { maxTokens: 20, temperature: 1, topP: 0.9 });
    expect([tensors, nk.memoryUsage().usedBytes]).toEqual(before);
    await tokensOf(session, [], { maxTokens: 80, lookahead: true });
    expect(tensors).toBe(before[0]);
  });

  it.each([
    [/prompt must hold at least one token/, [], {}],
    [/unknown key max_tokens/, [1], { max_tokens: 1 }],
    [/temperature must be a finite number, at least 0/, [1], { temperature: -1 }],
    [/topP must be/, [1], { topP: 1.5 }],
    [/stopTokens\[0\] must be an integer/, [1], { stopTokens: ['\n'] }],
    [/temperature must be 0 with lookahead/, [1], { temperature: 1, lookahead: true }],
    [/lookahead needs 24 rows in a pass, but the model's chunkLength is 16/, [1], { lookahead: {} }],
    [/lookahead.ngramSize must be an integer from 2/, [1], { lookahead: { ngramSize: 1 } }],
  ])('refuses: %s', async (message, prompt, options) => {
    const session = (await load(folderOf(), { chunkLength: 16 })).session();
    await expect(session.generate(prompt, options).next()).rejects.toThrow(message);
    expect(session.position).toBe(0);
  });

  it('throws on NaN logits', async () => {
    const broken = tinyModel();
    broken.tensors['model.layers.1.mlp.up_proj.weight'].values[5] = NaN;
    await expect(tokensOf((await load(folderOf(broken))).session(), [1])).rejects.toThrow(/NaN/);
  });
});

describe('long work', () => {
  it('lets the event loop cancel a prefill, which leaves the session as it was', async () => {
    const model = await load(folderOf(), { kernels: slowKernels(30), chunkLength: 4 });
    const session = model.session();
    await session.forward([1]);
    for (const start of [
      (options) => session.forward(someIds(200), options),
      (o) => tokensOf(session, someIds(200), o),
    ]) {
      const controller = new AbortController();
      void turns(10).then(() => controller.abort());
      await expect(start({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
      expect(session.position).toBe(1);
    }
    expect(await session.forward([2])).toEqual(await model.session().forward([1, 2]));
  });

  it('yields after each slow layer of one pass, also when its plan runs again', async () => {
    const model = await load(folderOf(tinyModel({ num_hidden_layers: 8 })), { kernels: slowKernels(30) });
    const session = model.session();
    for (let pass = 0; pass < 2; pass++) {
      let [isDone, count] = [false, 0];
      void session.forward([1]).then(() => (isDone = true));
      for (; !isDone; count++) await turns(1);
      expect(count).toBeGreaterThanOrEqual(7);
    }
  });

  it('keeps the tokens yielded before a cancel', async () => {
    const session = (await load(folderOf())).session();
    const controller = new AbortController();
    const generator = session.generate([1], { signal: controller.signal, stopTokens: [] });
    await generator.next();
    controller.abort();
    await expect(generator.next()).rejects.toMatchObject({ name: 'AbortError' });
    expect([session.position, session.stats.stopped]).toEqual([2, undefined]);
  });

  it('runs two sessions at once, but not one session twice', async () => {
    const model = await load(folderOf(), { kernels: slowKernels(30) });
    const [first, second] = [model.session(), model.session()];
    const both = Promise.all([first.forward([1, 2]), second.forward([3])]);
    await expect(first.forward([5])).rejects.toThrow(/still running/);
    expect(await both).toEqual([await model.session().forward([1, 2]), await model.session().forward([3])]);
  });

  it('ends a suspended generate when the session is used for something else', async () => {
    const session = (await load(folderOf())).session();
    const generator = session.generate([1], { stopTokens: [] });
    await generator.next();
    await session.forward([2]);
    await expect(generator.next()).rejects.toThrow(/changed by another call/);
  });

  it('ends when the model is disposed, which leaves supplied kernels usable', async () => {
    const model = await load(folderOf(), { kernels: slowKernels(30) });
    const session = model.session();
    const running = session.forward(someIds(200));
    model.dispose();
    await expect(running).rejects.toThrow(/disposed/);
    await expect(session.forward([1])).rejects.toThrow(/disposed/);
    expect(() => model.session()).toThrow(/disposed/);
    expect(nk.add(Float32Array.of(1), Float32Array.of(2))).toEqual(Float32Array.of(3));
  });
});

it('makes its own kernels when given none, and disposes them', async () => {
  const model = await loadModel(folderOf());
  expect(await logitsOf(model)).toEqual(await logitsOf(await load(folderOf())));
  model.dispose();
  expect(() => model.kernels.tensor(1)).toThrow(/disposed/);
});
