// SmolLM2-135M-Instruct against transformers, as a folder and as the GGUF files that llama.cpp's tools make of it.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { collect, load, logitsOf, relativeError, temporaryFolder, tokensOf } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { chatExamples, runModule } from '../support/examples.js';
import { smollm2, tool } from '../support/models-real.js';

const HUB_NAME = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const QUESTION = 'What is the capital of France?';
const task = {
  texts: [
    'Crème brûlée, naïve façade, Ærøskøbing, and a decomposed e\u0301',
    'A family 👩‍👩‍👧‍👦, a flag 🇧🇷, 日本語 and العربية',
    'def f(x):\n    return x**2  # 100%\r\n\n\tif (a != b) { s = "isn\'t , . ?"; }   ',
    'Numbers:  12345, 3.14, ½, x², ٣٤',
    '<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n<|endoftext|> <|im_',
  ],
  chat: [
    { role: 'user', content: 'Hello!' },
    { role: 'assistant', content: 'Hello. How can I help?' },
    { role: 'user', content: QUESTION },
  ],
  prompt: 'The old lighthouse keeper opened his notebook and wrote down the three things he had seen that night:',
  count: 50,
};

const run = async (name, args) => (await promisify(execFile)(tool(name), args, { maxBuffer: 2 ** 28 })).stdout;
const script = fileURLToPath(new URL('smollm2-expected.py', import.meta.url));
const want = JSON.parse(await run('python', [script, smollm2(), JSON.stringify(task)]));

/** KL(expected || got) in nats, averaged over the rows. */
function meanKL(got, expected, width) {
  const logChances = (logits, at) => {
    const row = Array.from(logits.slice(at, at + width));
    const logTotal = Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0));
    return row.map((logit) => logit - logTotal);
  };
  let sum = 0;
  for (let at = 0; at < got.length; at += width) {
    const approximate = logChances(got, at);
    logChances(expected, at).forEach((log, i) => (sum += Math.exp(log) * (log - approximate[i])));
  }
  return (sum * width) / got.length;
}

describe.each([
  ['by hub name', HUB_NAME],
  ['as F16 GGUF', smollm2('f16')],
])('in float, %s', (_, source) => {
  it('has the tokenizer, logits and 50 greedy tokens of transformers', async () => {
    const model = await load(source, { contextLength: 128 });
    expect(task.texts.map((text) => model.encode(text))).toEqual(want.texts);
    expect(want.texts.map((ids) => model.decode(ids))).toEqual(task.texts);
    expect(model.encodeChat(task.chat)).toEqual(want.chat);
    expect(relativeError(await logitsOf(model, want.prompt), want.logits)).toBeLessThan(1e-4);
    const made = await collect(model.session().generate(task.prompt, { maxTokens: task.count }));
    expect(made).toEqual({ tokens: want.greedy, text: want.continuation });
    expect(made.tokens).toHaveLength(50);
  });
});

it("has llama.cpp's tokens", async () => {
  const flags = ['--model', smollm2('q4_0'), '--ids', '--log-disable', '--no-escape', '--prompt'];
  for (const [i, text] of task.texts.entries()) {
    expect(JSON.parse(await run('llama-tokenize', [...flags, text]))).toEqual(want.texts[i]);
  }
});

it.each([
  ['int8 on load', 0.02, smollm2(), { bits: 8 }],
  ['int4 on load', 0.5, smollm2(), { bits: 4 }],
  ['Q8_0', 0.02, smollm2('q8_0')],
  ['Q4_K_M', 0.2, smollm2('q4_k_m')],
  ['Q4_0', 0.5, smollm2('q4_0')],
])('%s answers a question, within a KL of %f of float', async (_, limit, source, quantize = undefined) => {
  const model = await load(source, { quantize, contextLength: 256 });
  expect(meanKL(await logitsOf(model, want.prompt), want.logits, model.config.vocabSize)).toBeLessThan(limit);
  const prompt = model.encodeChat([{ role: 'user', content: QUESTION }]);
  const { tokens, text } = await collect(model.session().generate(prompt, { maxTokens: 40 }));
  expect(text).toMatch(/capital.*Paris|Paris.*capital/);
  const options = { maxTokens: 40, lookahead: true, stopTokens: model.config.eosTokens };
  expect(await tokensOf(model.session(), prompt, options)).toEqual(tokens);
});

it('answers from the command line, by hub name', async () => {
  const env = { ...process.env, NIBBLEKIT_CACHE: temporaryFolder() };
  const flags = ['--model', HUB_NAME, '--quantize', '8', '--chat', '--prompt', QUESTION, '--threads', '2'];
  const { code, stdout, stderr } = await nibblekit(['generate', ...flags], { env });
  expect([code, stdout], stderr).toEqual([0, expect.stringContaining('Paris')]);
});

it("runs the manual's chat, and its JSON held to a schema", async () => {
  const { turns, json } = chatExamples(smollm2());
  expect(await runModule(turns)).toMatch(/Paris[^]*Seine/);
  expect(JSON.parse(await runModule(json))).toMatchObject({ city: 'Paris', continent: 'Europe' });
});
