// Each family and each config key, against logits that transformers and llama.cpp gave; and each family with each option.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { inspectModel } from '../../src/llm/index.js';
import { CONTEXT_LENGTH, FAMILIES, FOLDER_CASES, GGUF_CASES, PROMPT_IDS, sampleOf } from '../support/models-cases.js';
import { tinyModel } from '../support/models.js';
import { blobOf, folderOf, load, logitsOf, nk, relativeError, someIds, tokensOf } from './helpers.js';

const kept = JSON.parse(readFileSync(new URL('kept-logits.json', import.meta.url)));
const sampleFrom = async (source) =>
  sampleOf(await logitsOf(await load(source, { chunkLength: 5, contextLength: CONTEXT_LENGTH }), PROMPT_IDS));

it.each(Object.keys(FOLDER_CASES))('a folder runs as in transformers: %s', async (name) => {
  expect(relativeError(await sampleFrom(folderOf(FOLDER_CASES[name]())), kept.transformers[name])).toBeLessThan(1e-4);
});

it.each(Object.keys(GGUF_CASES))('a GGUF file runs as in llama.cpp: %s', async (name) => {
  // llama.cpp takes GELU from a table of half floats.
  const limit = name.startsWith('gemma3') ? 5e-3 : 1e-4;
  expect(relativeError(await sampleFrom(blobOf(GGUF_CASES[name]())), kept['llama.cpp'][name])).toBeLessThan(limit);
});

describe.each(Object.keys(FAMILIES))('%s', (name) => {
  const source = folderOf(tinyModel(FAMILIES[name]));

  it.each([{}, { quantize: { bits: 4 } }, { cacheBits: 16 }, { cacheBits: 8 }])(
    'has one result however it gets there, with %j',
    async (options) => {
      const model = await load(source, { chunkLength: 24, contextLength: 80, ...options });
      const prompt = someIds(6).concat(someIds(6));
      const session = model.session();
      const greedy = await tokensOf(session, prompt, { maxTokens: 30 });
      const lookahead = { ngramSize: 3, windowSize: 4, verifications: 2 };
      expect(await tokensOf(model.session(), prompt, { maxTokens: 30, lookahead })).toEqual(greedy);
      expect(await tokensOf(model.session(), prompt, { maxTokens: 30, lookahead: true })).toEqual(greedy);

      const inSmallChunks = await load(source, { chunkLength: 3, contextLength: 80, ...options });
      const ids = prompt.concat(greedy);
      for (const position of [38, 20, 3]) {
        session.rewind(position);
        expect(await session.forward([9])).toEqual(
          await inSmallChunks.session().forward([...ids.slice(0, position), 9]),
        );
      }
    },
  );

  it('stays near float at 8 bits, in the memory that inspectModel foretells', async () => {
    const options = { quantize: { bits: 8 } };
    const { unsupported, config, memoryBytes } = await inspectModel(source, options);
    const before = nk.memoryUsage().usedBytes;
    const model = await load(source, options);
    const session = model.session();
    const logits = await session.forward(PROMPT_IDS, { logits: 'all' });
    await session.forward(someIds(config.contextLength - PROMPT_IDS.length));
    expect([unsupported, config]).toEqual([[], model.config]);
    expect((nk.memoryUsage().usedBytes - before) / memoryBytes).toBeCloseTo(1, 1);
    expect(relativeError(sampleOf(logits), kept.transformers[name])).toBeLessThan(0.1);
  });
});

it('keeps one copy of a tied matrix that is stored twice, and both if they differ in one value', async () => {
  const { config, tensors } = tinyModel({ tie_word_embeddings: true });
  const embedding = tensors['model.embed_tokens.weight'];
  for (const [values, isTied] of [
    [embedding.values, true],
    [embedding.values.with(-1, 1), false],
  ]) {
    const model = await load(folderOf({ config, tensors: { ...tensors, 'lm_head.weight': { ...embedding, values } } }));
    const handleOf = (name) => model.weights.find((weight) => weight.name === name).handle;
    expect([model.config.tiedEmbeddings, handleOf('embedding') === handleOf('lm_head')]).toEqual([isTied, isTied]);
  }
});
