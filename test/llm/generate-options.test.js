import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ggufContents } from '../support/models-gguf.js';
import { asFiles, hubFiles, tinyModel } from '../support/models.js';
import { blobOf, collect, folderOf, load, someIds, tokensOf } from './helpers.js';

const END = 263;

async function all(generator) {
  const items = [];
  for await (const item of generator) items.push(item);
  return items;
}

/** Makes the model say `tokens` after a prompt of `skipped` tokens, and then end. */
const saying = (tokens, skipped = 1) => ({
  processLogits: (logits, soFar) => void (logits.fill(-Infinity)[tokens[soFar.length - skipped] ?? END] = 0),
});

/** Greedy decoding by `forward` alone, on the logits that `change` makes. */
async function byHand(model, prompt, count, change) {
  const session = model.session();
  const tokens = [...prompt];
  for (let next = prompt; tokens.length < prompt.length + count; tokens.push(...next)) {
    const logits = change(await session.forward(next), tokens);
    next = [logits.indexOf(Math.max(...logits))];
  }
  return tokens.slice(prompt.length);
}

const penalized = (penalty) => (logits, tokens) =>
  logits.map((logit, id) => (tokens.includes(id) ? (logit < 0 ? logit * penalty : logit / penalty) : logit));

describe('stop strings', () => {
  it('end the text before the first one, wherever tokens and characters are cut', async () => {
    const model = await load(folderOf());
    const session = model.session();
    const texts = (limits) =>
      fc.string({ unit: fc.constantFrom(' the', ' t', 'h', 'e', ' ', 'a', 'é', 'è', '😀'), ...limits });
    const stops = fc.array(texts({ minLength: 1, maxLength: 2 }), { maxLength: 3 });
    const property = fc.asyncProperty(texts({ maxLength: 8 }), stops, async (text, stop) => {
      const said = model.encode(text);
      session.rewind(0);
      const made = await collect(session.generate([1], { ...saying(said), stop }));
      const seen = said
        .map((_, i) => model.decode(said.slice(0, i + 1)))
        .find((part) => stop.some((s) => part.includes(s)));
      const end = seen && Math.min(...stop.map((s) => seen.indexOf(s)).filter((index) => index >= 0));
      expect([made.text, session.stats.stopped]).toEqual([text.slice(0, end), seen ? 'stop' : 'stopToken']);
      expect(made.tokens).toEqual(said.slice(0, made.tokens.length));
      expect([session.position, session.stats.tokens]).toEqual([1 + made.tokens.length, made.tokens.length]);
    });
    await fc.assert(property, { seed: 3, numRuns: 150 });
  });

  it('keep a token that starts before one, and drop those inside it', async () => {
    const model = await load(folderOf());
    const items = await all(model.session().generate([1], { ...saying(model.encode('a the end')), stop: ['he e'] }));
    expect(items.map(({ text, bytes }) => [text, Buffer.from(bytes).toString()])).toEqual([
      ['a', 'a'],
      [' t', ' the'],
    ]);
  });

  it('are not looked for in the prompt, and give up what was held back at a limit', async () => {
    const model = await load(folderOf(), { contextLength: 4 });
    const options = { ...saying(model.encode('bcde')), stop: ['a', 'ab', 'bcde'] };
    const session = model.session();
    expect([(await collect(session.generate('a', options))).text, session.stats.stopped]).toEqual(['bcd', 'context']);
    expect((await collect(model.session().generate('a', { ...options, maxTokens: 2 }))).text).toBe('bc');
  });

  it.each(['ends', 'is left', 'is cancelled'])('leave only yielded tokens in a session whose reply %s', async (how) => {
    const model = await load(folderOf());
    const [session, controller] = [model.session(), new AbortController()];
    const { processLogits } = saying(model.encode('abcd'));
    const generator = session.generate([1], {
      stop: how === 'is left' ? ['bcx'] : ['cd'],
      signal: controller.signal,
      processLogits(logits, soFar) {
        if (how === 'is cancelled' && soFar.length === 3) controller.abort();
        processLogits(logits, soFar);
      },
    });
    expect([(await generator.next()).value.text, (await generator.next()).value.text]).toEqual(['a', 'b']);
    if (how === 'ends') expect((await generator.next()).done).toBe(true);
    if (how === 'is cancelled') await expect(generator.next()).rejects.toThrow(/abort/);
    expect(session.position).toBe(3);
    const ids = [1, ...model.encode('abcde')];
    expect(session.reusePrefix(ids)).toEqual(ids.slice(3));
    expect(await session.forward(ids.slice(3))).toEqual(await model.session().forward(ids));
  });
});

describe('repetitionPenalty', () => {
  it('counts the prompt and earlier turns, but not what was rewound', async () => {
    const model = await load(folderOf());
    const [session, prompt] = [model.session(), someIds(40)];
    const want = await byHand(model, prompt, 30, penalized(1.5));
    expect(want).not.toEqual(await tokensOf(model.session(), prompt, { maxTokens: 30 }));
    await session.forward(prompt.slice(0, 30));
    for (let turn = 0; turn < 2; turn++) {
      expect(await tokensOf(session, session.reusePrefix(prompt), { maxTokens: 30, repetitionPenalty: 1.5 })).toEqual(
        want,
      );
    }
  });
});

describe('processLogits', () => {
  it('sees the penalized logits and every token, and may return others, even later', async () => {
    const model = await load(folderOf());
    const seen = [];
    const negated = (logits) => logits.map((logit) => -logit);
    const processLogits = async (logits, soFar) => (seen.push(soFar), negated(logits));
    const tokens = await tokensOf(model.session(), [1, 2], { maxTokens: 20, repetitionPenalty: 2, processLogits });
    expect(tokens).toEqual(await byHand(model, [1, 2], 20, (...args) => negated(penalized(2)(...args))));
    expect(seen).toEqual(tokens.map((_, i) => [1, 2, ...tokens.slice(0, i)]));
  });

  it.each([{}, { topK: 5 }, { topP: 0.999 }, { minP: 1e-9 }])(
    'rules tokens out of sampling with %o',
    async (sampling) => {
      const processLogits = (logits) => logits.fill(-Infinity, 0, 10).fill(-Infinity, 13);
      const options = { ...sampling, maxTokens: 40, temperature: 50, seed: 1, processLogits };
      expect(new Set(await tokensOf((await load(folderOf())).session(), [1], options))).toEqual(new Set([10, 11, 12]));
    },
  );

  it('forces a token with Infinity', async () => {
    const options = { maxTokens: 2, temperature: 1, processLogits: (logits) => (logits[7] = Infinity) };
    expect(await tokensOf((await load(folderOf())).session(), [1], options)).toEqual([7, 7]);
  });
});

it('gives the logprobs of the model itself, whatever chooses the token', async () => {
  const model = await load(folderOf());
  const options = { maxTokens: 5, stopTokens: [], temperature: 2, seed: 1, repetitionPenalty: 3 };
  const items = await all(model.session().generate([1], { ...options, logprobs: 4 }));
  expect(items.map(({ token }) => token)).toEqual(await tokensOf(model.session(), [1], options));
  const [session, close] = [model.session(), (value) => expect.closeTo(value, 10)];
  for (const [i, { token, logprob, logprobs }] of items.entries()) {
    const weights = Array.from(await session.forward([items[i - 1]?.token ?? 1]), Math.exp);
    const want = weights.map((weight, token) => ({
      token,
      logprob: Math.log(weight / weights.reduce((a, b) => a + b)),
    }));
    expect(logprob).toEqual(close(want[token].logprob));
    want.sort((a, b) => b.logprob - a.logprob);
    expect(logprobs).toEqual(want.slice(0, 4).map(({ token, logprob }) => ({ token, logprob: close(logprob) })));
  }
  const first = async (options) => (await model.session().generate([1], options).next()).value;
  expect((await first({ logprobs: 0 })).logprobs).toEqual([]);
  expect((await first({ logprobs: 264 })).logprobs).toHaveLength(264);
  expect(Object.keys(await first({}))).toEqual(['token', 'text', 'bytes']);
});

describe('with lookahead', () => {
  /** Refuses the model's favourite now and then, in the middle of runs that lookahead has verified. */
  const meddling = (logits, soFar) =>
    void (soFar.length % 7 === 0 && (logits[logits.indexOf(Math.max(...logits))] = -99));

  it.each([{ logprobs: 2 }, { repetitionPenalty: 1.02 }, { processLogits: meddling }])(
    'the tokens, the calls and the cache are the same for %o',
    async (options) => {
      const model = await load(folderOf(tinyModel({ tie_word_embeddings: true })));
      const run = async (lookahead) => {
        const [session, calls] = [model.session(), []];
        const processLogits = (logits, soFar) => (
          calls.push([logits.slice(), soFar]),
          options.processLogits?.(logits, soFar)
        );
        const items = await all(
          session.generate([1, 2], { ...options, maxTokens: 60, stopTokens: [], lookahead, processLogits }),
        );
        return [session.stats.steps, { items, calls, next: await session.forward([3]) }];
      };
      const [[steps, guessed], [plainSteps, plain]] = [await run(true), await run(false)];
      expect(guessed).toEqual(plain);
      expect(steps).toBeLessThan(plainSteps);
    },
  );
});

it.each([
  [{ stop: 'a' }, /stop must be an array of strings/],
  [{ stop: ['a', ''] }, /stop\[1\] must be at least one character/],
  [{ repetitionPenalty: 0 }, /repetitionPenalty must be above 0/],
  [{ minP: 2 }, /minP must be a finite number, at least 0, at most 1/],
  [{ logprobs: true }, /logprobs must be an integer/],
  [{ processLogits: [] }, /processLogits must be a function/],
  [{ processLogits: (logits) => logits.fill(-Infinity) }, /ruled out every token/],
  [{ processLogits: (logits) => logits.fill(NaN, 5) }, /NaN as the logit of token 5/],
  [{ processLogits: (logits) => logits.subarray(1) }, /result of processLogits must have length 264/],
])('refuses %o, and leaves the session as it was', async (options, message) => {
  const session = (await load(folderOf())).session();
  await expect(session.generate([1], options).next()).rejects.toThrow(message);
  expect(session.position).toBe(0);
});

it('refuses stop strings for a model with no tokenizer', async () => {
  const session = (await load(folderOf(tinyModel(), { tokenizer: false }))).session();
  await expect(session.generate([1], { stop: ['a'] }).next()).rejects.toThrow(/token ids only/);
});

describe("a model's own sampling", () => {
  it.each([
    [{}, {}],
    [
      { temperature: 0.6, repetition_penalty: 1.1, stop_strings: 'x' },
      { repetitionPenalty: 1.1, stop: ['x'] },
    ],
    [
      { do_sample: true, top_p: 0.9, min_p: null, num_beams: 1 },
      { temperature: 1, topK: 50, topP: 0.9 },
    ],
    [{ do_sample: true, temperature: 0.7, top_k: 0, typical_p: 0.5 }, { temperature: 0.7, topK: 0 }, ['typical_p']],
  ])('is read from a generation_config.json of %j', async (config, defaults, unsupported = []) => {
    const model = await load(asFiles({ ...hubFiles(tinyModel()), 'generation_config.json': JSON.stringify(config) }));
    expect([model.samplingDefaults, model.unsupportedSampling]).toStrictEqual([defaults, unsupported]);
    expect(await tokensOf(model.session(), [1], { maxTokens: 9 })).toEqual(
      await byHand(model, [1], 9, (logits) => logits),
    );
  });

  const LLAMA_CPP = { temperature: 0.8, topK: 40, topP: 0.95, minP: 0.05, temperatureLast: true };

  it.each([
    [{}, {}],
    [{ top_k: 20 }, { ...LLAMA_CPP, topK: 20 }],
    [
      { temp: 0.7, top_k: 0, penalty_repeat: 1.05, mirostat: 2 },
      { ...LLAMA_CPP, temperature: 0.7, topK: 0, repetitionPenalty: 1.05, repetitionWindow: 64 },
      ['mirostat'],
    ],
    [{ penalty_repeat: 1.05, penalty_last_n: 0, xtc_probability: 0.5, xtc_threshold: 0.6 }, LLAMA_CPP],
    [{ xtc_probability: 0.5 }, LLAMA_CPP, ['xtc_probability']],
    [
      { sequence: 'temp;Top-P', penalty_repeat: 1.05 },
      { temperature: 0.8, topK: 0, topP: 0.95, minP: 0 },
    ],
    [{ sequence: 'min_p;top_p;top_k;temperature' }, LLAMA_CPP, ['sequence']],
  ])('is read from a GGUF file with %j as llama.cpp reads it', async (stated, defaults, unsupported = []) => {
    const contents = ggufContents(tinyModel());
    const named = (key) => `general.sampling.${key}`;
    for (const [key, value] of Object.entries(stated)) contents.metadata[named(key)] = value;
    const model = await load(blobOf(contents));
    expect([model.samplingDefaults, model.unsupportedSampling]).toStrictEqual([defaults, unsupported.map(named)]);
    expect(await tokensOf(model.session(), [1], { ...defaults, maxTokens: 2 })).toHaveLength(2);
  });

  it('may penalize only the latest tokens', async () => {
    const model = await load(folderOf());
    const penalized = (logits, tokens) =>
      logits.map((logit, id) => (tokens.slice(-3).includes(id) ? (logit < 0 ? logit * 4 : logit / 4) : logit));
    const run = (repetitionWindow) =>
      tokensOf(model.session(), [1], { maxTokens: 30, repetitionPenalty: 4, repetitionWindow });
    expect(await run(3)).toEqual(await byHand(model, [1], 30, penalized));
    expect(await run(3)).not.toEqual(await run(undefined));
  });
});
