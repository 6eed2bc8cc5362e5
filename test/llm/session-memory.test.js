import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { collectGarbage } from '../../src/common/garbage.js';
import { createKernels } from '../../src/core/index.js';
import { inspectModel } from '../../src/llm/index.js';
import { tinyModel } from '../support/models.js';
import { folderOf, load, nk, someIds, tokensOf, turns } from './helpers.js';

const CONTEXT = 1024;
/** Its cache outweighs everything else, at 4 kB a token. */
const source = folderOf(
  tinyModel({ num_attention_heads: 1, num_key_value_heads: 1, head_dim: 256, max_position_embeddings: CONTEXT }),
);
const TOKEN_BYTES = 4096;
const used = (kernels = nk) => kernels.memoryUsage().usedBytes;

describe('a session', () => {
  it('takes memory as it fills, as much as inspectModel foretells, and gives it back', async () => {
    const { weightBytes, sessionBytes, cacheBytes } = await inspectModel(source);
    const unloaded = used();
    const model = await load(source);
    const idle = used();
    expect((idle - unloaded) / weightBytes).toBeCloseTo(1, 1);
    const first = model.session();
    const scratch = used() - idle;
    expect(scratch / (sessionBytes - cacheBytes)).toBeCloseTo(1, 1);
    const second = model.session();
    await second.forward([1, 2, 3]);
    expect(used() - idle - scratch).toBeLessThan(cacheBytes / 3);
    await second.forward(someIds(CONTEXT - 3));
    expect((used() - idle) / sessionBytes).toBeCloseTo(1, 1);
    second.rewind(3);
    expect(used() - idle - scratch).toBeLessThan(cacheBytes / 3);
    for (const session of [first, second]) session.dispose();
    expect(used()).toBe(idle);
  });

  it('has a limit of its own, which a fork keeps', async () => {
    const model = await load(source);
    const session = model.session({ contextLength: 12 });
    expect([session.contextLength, model.session().contextLength]).toEqual([12, CONTEXT]);
    await expect(session.fork().forward(someIds(13))).rejects.toMatchObject({
      code: 'CONTEXT_FULL',
      contextLength: 12,
    });
    const want = await tokensOf(model.session(), [1, 1, 1], { maxTokens: 9 });
    expect(await tokensOf(session, [1, 1, 1], { lookahead: { windowSize: 1, verifications: 1 } })).toEqual(want);
    expect(session.stats.stopped).toBe('context');
    expect(() => model.session({ contextLength: 0 })).toThrow(/contextLength must be an integer from 1/);
    expect(() => model.session({ contextLength: 1025 })).toThrow(/at most the 1024 that the model was loaded with/);
  });

  it('is freed when it is collected, but not while its reply is read', async () => {
    const model = await load(source);
    const idle = used();
    const want = await tokensOf(model.session(), [1], { maxTokens: 4 });
    const got = [];
    for await (const { token } of model.session().generate([1], { maxTokens: 4, stopTokens: [] })) {
      got.push(token);
      await turns(1);
      collectGarbage();
    }
    expect(got).toEqual(want);
    await vi.waitFor(() => (collectGarbage(), expect(used()).toBe(idle)), { timeout: 30_000 });
  });
});

describe('when memory runs out', () => {
  /** A model with room for about 500 tokens. */
  async function crampedModel() {
    const { memoryBytes, cacheBytes } = await inspectModel(source);
    const kernels = await createKernels({ maxMemoryBytes: memoryBytes - cacheBytes + 640 * TOKEN_BYTES });
    onTestFinished(() => kernels.dispose());
    return load(source, { kernels });
  }

  it('that call fails, and every session is as it was', async () => {
    const [model, roomy] = [await crampedModel(), await load(source)];
    const [greedy, modest] = [model.session(), model.session()];
    await greedy.forward([1, 2]);
    const before = used(model.kernels);
    await expect(tokensOf(greedy, someIds(900))).rejects.toThrow(
      /^out of memory: the session's cache cannot grow to 902 tokens; dispose or rewind other sessions/,
    );
    expect([greedy.position, used(model.kernels)]).toEqual([2, before]);
    const [failed, served] = await Promise.allSettled([greedy.forward(someIds(900)), modest.forward(someIds(9))]);
    expect(failed.reason).toBeInstanceOf(RangeError);
    expect(served.value).toEqual(await roomy.session().forward(someIds(9)));
    expect(await greedy.forward([3])).toEqual(await roomy.session().forward([1, 2, 3]));
  });

  it('a reply keeps what it has yielded, and can go on later', async () => {
    const model = await crampedModel();
    const [hoarder, session] = [model.session(), model.session()];
    await hoarder.forward(someIds(256));
    await expect(tokensOf(session, [1])).rejects.toThrow(/out of memory/);
    const { position } = session;
    hoarder.dispose();
    const want = await tokensOf((await load(source)).session(), [1], { maxTokens: position + 4 });
    expect(await tokensOf(session, [], { maxTokens: 5 })).toEqual(want.slice(-5));
  });

  it('the sessions that were dropped make room', async () => {
    const model = await crampedModel();
    const results = [];
    for (let i = 0; i < 6; i++) results.push(await model.session().forward(someIds(200)));
    expect(results).toEqual(Array(6).fill(results[0]));
  });
});

describe('a fork', () => {
  it('runs nothing, and shares the cache until both are gone', async () => {
    const model = await load(source);
    const idle = used();
    const parent = model.session();
    await parent.forward(someIds(1000));
    const [before, profile] = [used(), nk.startProfile()];
    const fork = parent.fork();
    expect([fork.position, profile.stop().rows]).toEqual([1000, []]);
    const tokens = await tokensOf(fork, [5], { maxTokens: 3 });
    expect(fork.stats.promptTokens).toBe(1);
    expect(used() - before).toBeLessThan(300 * TOKEN_BYTES);
    expect(await tokensOf(parent, [5], { maxTokens: 3 })).toEqual(tokens);
    parent.dispose();
    expect(used() - idle).toBeGreaterThan(1000 * TOKEN_BYTES);
    fork.dispose();
    expect(used()).toBe(idle);
  });

  it.each([
    [{}, 32],
    [{ model_type: 'qwen2', use_sliding_window: true, sliding_window: 70, max_window_layers: 1 }, 8],
  ])('and its kin never see what another does (%o, %i bits)', async (settings, cacheBits) => {
    const model = await load(folderOf(tinyModel(settings)), { cacheBits, chunkLength: 24 });
    const family = [{ session: model.session(), ids: [] }];
    const action = fc.record({
      who: fc.nat(99),
      what: fc.constantFrom('fork', 'fork', 'rewind', 'dispose', 'feed', 'feed'),
      count: fc.integer({ min: 1, max: 70 }),
    });
    for (const { who, what, count } of fc.sample(fc.noBias(action), { seed: 7, numRuns: 80 })) {
      const { session, ids } = family[who % family.length];
      if (what === 'fork') family.push({ session: session.fork(), ids: ids.slice() });
      else if (what === 'dispose' && family.length > 1) family.splice(who % family.length, 1)[0].session.dispose();
      else if (what === 'rewind' || ids.length > 180) session.rewind((ids.length = Math.max(ids.length - count, 0)));
      else {
        ids.push(...someIds(count, who));
        expect(await session.forward(someIds(count, who))).toEqual(await model.session().forward(ids));
      }
    }
  });

  it('holds what a reply has yielded so far, and leaves that reply alone', async () => {
    const model = await load(folderOf(tinyModel({ vocab_size: 12, eos_token_id: 0 }, 3), { tokenizer: false }));
    const want = await tokensOf(model.session(), [1], { maxTokens: 41 });
    const [session, got] = [model.session(), []];
    for await (const { token } of session.generate([1], { maxTokens: 40, stopTokens: [], lookahead: {} })) {
      expect(await tokensOf(session.fork(), [], { maxTokens: 1 })).toEqual([want[got.push(token)]]);
    }
    expect(got).toEqual(want.slice(0, 40));
    expect(session.stats.steps).toBeLessThan(40);
  });

  it('is refused of a session that is running or disposed', async () => {
    const session = (await load(source)).session();
    const running = session.forward([1]);
    expect(() => session.fork()).toThrow(/still running/);
    await running;
    expect(() => session.fork({ contextLength: 9 })).toThrow(/fork takes no options/);
    session.dispose();
    expect(() => session.fork()).toThrow(/disposed/);
  });
});
