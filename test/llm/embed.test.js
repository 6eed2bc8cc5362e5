import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parseSafetensorsHeader } from '../../src/formats/safetensors.js';
import { createKernels } from '../../src/core/index.js';
import { loadEmbedder } from '../../src/llm/index.js';
import { nibblekit } from '../support/cli.js';
import { bertFiles, bertGguf, modulesOf, tinyBert } from '../support/models-bert.js';
import { FAMILIES } from '../support/models-cases.js';
import { ggufContents } from '../support/models-gguf.js';
import { asFiles, tinyModel, writeFiles } from '../support/models.js';
import { bertOutputs } from './bert-oracle.js';
import { blobOf, folderOf, load, nk, relativeError, someIds, temporaryFolder } from './helpers.js';

const bert = tinyBert();
const folderWith = (changes, model = bert) => asFiles(bertFiles(model, changes));
async function open(source = folderWith(), options) {
  const embedder = await loadEmbedder(source, { kernels: nk, ...options });
  onTestFinished(() => embedder.dispose());
  return embedder;
}
const vectorOf = async (embedder, text, options) => (await (await embedder).embed([text], options))[0];

const [TEXT, IDS] = ['Bad cab', [2, 5, 30, 33, 6, 30, 31, 3]];
const outputs = bertOutputs(bert, IDS);
const overRows = (rows, reduce) => rows[0].map((_, i) => reduce(rows.map((row) => row[i])));
const meanOf = (rows) => overRows(rows, (values) => values.reduce((a, b) => a + b) / values.length);
const unit = (vector) => vector.map((value) => value / Math.hypot(...vector));
const POOLED = {
  mean: meanOf(outputs),
  cls: outputs[0],
  last: outputs.at(-1),
  max: overRows(outputs, (values) => Math.max(...values)),
};
const expectNear = (got, want, limit = 1e-5) => expect(relativeError(got, want)).toBeLessThan(limit);

describe('BERT', () => {
  it.each([
    ['mean', { pooling_mode_mean_tokens: true }, 1],
    ['cls', { pooling_mode_cls_token: true, pooling_mode_mean_tokens: false }, 2],
    ['last', { pooling_mode: 'lasttoken' }, 3],
    ['max', { pooling_mode_max_tokens: true }],
  ])('matches float64 with %s pooling, from its files or the option', async (pooling, json, ggufType = undefined) => {
    expectNear(await vectorOf(open(folderWith({ '1_Pooling/config.json': json })), TEXT), unit(POOLED[pooling]));
    expectNear(await vectorOf(open(folderWith(), { pooling, normalize: false }), TEXT), POOLED[pooling]);
    const options = ggufType ? {} : { pooling };
    expectNear(await vectorOf(open(blobOf(bertGguf(bert, ggufType)), options), IDS), unit(POOLED[pooling]));
  });

  it('takes the mean, not normalized, from a plain folder with old names and a pretraining head', async () => {
    const oldName = (name) => `bert.${name.replace('Norm.weight', 'Norm.gamma').replace('Norm.bias', 'Norm.beta')}`;
    const tensors = Object.fromEntries(Object.entries(bert.tensors).map(([name, tensor]) => [oldName(name), tensor]));
    tensors['cls.predictions.bias'] = tensors['bert.pooler.dense.bias'] = bert.tensors['embeddings.LayerNorm.bias'];
    const embedder = await open(folderWith({ 'modules.json': undefined }, { ...bert, tensors }));
    expect(embedder).toMatchObject({ pooling: 'mean', normalize: false, maxTokens: 320, dimensions: 32 });
    expectNear(await vectorOf(embedder, TEXT), POOLED.mean);
  });

  it("follows the model's prompts, and a shortened vector", async () => {
    const embedder = await open(
      folderWith({
        'config_sentence_transformers.json': {
          prompts: { query: 'bad ' },
          default_prompt_name: 'query',
          truncate_dim: 8,
        },
        '1_Pooling/config.json': { pooling_mode: 'mean', include_prompt: false },
      }),
    );
    expect(embedder).toMatchObject({ prompts: { query: 'bad ' }, dimensions: 8 });
    expectNear(await vectorOf(embedder, 'cab'), unit(meanOf(outputs.slice(4))).slice(0, 8));
    expectNear(await vectorOf(embedder, TEXT, { prefix: '' }), unit(POOLED.mean).slice(0, 8));
  });

  it('tells the two config.json files of a picked folder apart', async () => {
    const picked = Object.entries(bertFiles()).map(([path, contents]) =>
      Object.assign(new File([contents], path.split('/').at(-1)), { webkitRelativePath: `model/${path}` }),
    );
    expectNear(await vectorOf(open(picked), TEXT), unit(POOLED.mean));
  });

  it('keeps f32 activations for a text of mostly special tokens, unless told otherwise', async () => {
    const vectorsWith = async (activations) =>
      (await open(folderWith(), { quantize: { bits: 8 }, activations })).embed([TEXT, 'a', 'bad 1 2 3']);
    const [chosen, int8, f32] = [
      await vectorsWith(undefined),
      await vectorsWith('int8-block'),
      await vectorsWith('f32'),
    ];
    expect(chosen).toEqual([int8[0], f32[1], f32[2]]);
    expect(int8[1]).not.toEqual(f32[1]);
  });

  it('stays near float at 8 bits', async () =>
    expectNear(await vectorOf(open(folderWith(), { quantize: { bits: 8 } }), TEXT), unit(POOLED.mean), 0.03));
});

it.each(Object.keys(FAMILIES))("%s embeds as its last token's final norm, each text by itself", async (name) => {
  const model = tinyModel(FAMILIES[name]);
  const texts = [someIds(12), someIds(30, 3), someIds(1), someIds(20, 7)];
  for (const source of [folderOf(model), ...(name === 'qwen3' ? [blobOf(ggufContents(model))] : [])]) {
    const vectors = await (await open(source, { pooling: 'last', normalize: false })).embed(texts);
    const runner = await load(source);
    for (const [i, ids] of texts.entries()) {
      let want;
      const watcher = (step, run) => (run(), step.name === 'final_norm' && (want = step.output.data.slice(-64)));
      await runner.watchedSession(watcher).forward(ids);
      expectNear(vectors[i], want);
    }
  }
});

describe('many texts', () => {
  const texts = Array.from({ length: 40 }, (_, i) =>
    'the quick brown fox '.repeat(20).slice(i, i + ((i * i) % 61) + (i === 9 ? 330 : 0)),
  );

  it.each([undefined, { bits: 8 }, { bits: 4 }])(
    'have the same bits in any batch and on any threads (%j)',
    async (quantize) => {
      const embedder = await open(folderWith(), { quantize });
      const alone = await Promise.all(texts.map((text) => vectorOf(embedder, text)));
      expect(await embedder.embed(texts)).toEqual(alone);
      const kernels = await createKernels({ threads: 2 });
      onTestFinished(() => kernels.dispose());
      expect((await (await open(folderWith(), { quantize, kernels })).embed(texts.toReversed())).reverse()).toEqual(
        alone,
      );
    },
  );

  it('report progress, stop at a signal, and leave no memory behind', async () => {
    const before = nk.memoryUsage().usedBytes;
    const embedder = await open();
    const { usedBytes } = nk.memoryUsage();
    const seen = [];
    await embedder.embed([...texts, 'a '.repeat(400)], {
      truncate: true,
      onProgress: (progress) => seen.push(progress),
    });
    expect([seen.length > 3, seen.at(-1)]).toEqual([true, { done: 41, total: 41, truncated: 1 }]);
    const controller = new AbortController();
    const stopped = embedder.embed(texts, { signal: controller.signal, onProgress: () => controller.abort() });
    await expect(stopped).rejects.toMatchObject({ name: 'AbortError' });
    expect([await embedder.embed([]), nk.memoryUsage().usedBytes]).toEqual([[], usedBytes]);
    embedder.dispose();
    expect(nk.memoryUsage().usedBytes).toBe(before);
    await expect(embedder.embed(['a'])).rejects.toThrow(/disposed/);
  });
});

it('refuses a long text, or cuts it when asked and keeps the tokens around it', async () => {
  const CUT = { truncate: true };
  const embedder = await open(folderWith(), { maxTokens: 8 });
  expect(embedder.encode(`${TEXT} ${'fed '.repeat(1e7)}`, CUT)).toEqual(IDS);
  expect(embedder.encode(`bad${' '.repeat(1e6)}cab fed`, CUT)).toEqual(IDS);
  expect([embedder.encode(''), embedder.encode('[SEP]')]).toEqual([
    [2, 3],
    [2, 3, 3],
  ]);
  expect(embedder.encode('[SEP]', { parseSpecial: false })).toEqual([2, 1, 22, 34, 45, 1, 3]);
  const onProgress = () => expect.unreachable();
  await expect(embedder.embed([...new Array(99).fill(TEXT), `${TEXT} fed`], { onProgress })).rejects.toMatchObject({
    ...{ name: 'RangeError', code: 'TEXT_TOO_LONG', index: 99, tokens: 11, maxTokens: 8 },
    message: expect.stringMatching(/texts\[99\] has 11 tokens, but the model takes 8/),
  });
  await expect(embedder.embed(['fed '.repeat(1e7)])).rejects.toThrow(/texts\[0\] has at least \d+ tokens/);
  const fromStart = await open(folderWith({ 'tokenizer_config.json': { truncation_side: 'left' } }), { maxTokens: 8 });
  expect(fromStart.encode(`fed ${TEXT}`, CUT)).toEqual(IDS);
});

describe('refusals', () => {
  it.each([
    [/module "CNN" in "1_CNN" is not supported/, folderWith({ 'modules.json': modulesOf('Transformer', 'CNN') })],
    [/pooling "sum" is not supported/, folderWith({ '1_Pooling/config.json': { pooling_mode: ['cls', 'sum'] } })],
    [/lacks 1_Pooling\/config.json/, folderWith({ '1_Pooling/config.json': undefined })],
    [/must be the name of a folder beside it/, folderWith({ 'modules.json': [{ type: 'Pooling', path: '../other' }] })],
    [
      /position_embedding_type is not supported/,
      folderWith({ 'config.json': { ...bert.config, position_embedding_type: 'relative_key' } }),
    ],
    [/architecture "modernbert" is not supported/, folderWith({ 'config.json': { model_type: 'modernbert' } })],
    [/reranker/, blobOf(bertGguf(bert, 4))],
    [/maxTokens must be an integer from 1 to 320/, folderWith(), { maxTokens: 321 }],
    [/pooling must be one of/, folderWith(), { pooling: 'sum' }],
    [/unknown key contextLength/, folderWith(), { contextLength: 8 }],
  ])('of a model: %s', async (message, source, options = {}) => {
    const { usedBytes } = nk.memoryUsage();
    await expect(open(source, options)).rejects.toThrow(message);
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
  });

  it.each([
    [/texts must be an array of strings, got "a"/, 'a'],
    [/texts\[1\] must be a string, got undefined/, ['a', undefined]],
    [/texts\[0\]\[0\] must be an integer from 0 to 55/, [[56]]],
    [/unknown key batchSize/, ['a'], { batchSize: 2 }],
  ])('of a call: %s', async (message, texts, options = {}) =>
    expect((await open()).embed(texts, options)).rejects.toThrow(message),
  );

  it('point from loadModel to loadEmbedder', () => expect(load(folderWith())).rejects.toThrow(/use loadEmbedder/));

  it('name a damaged weight', async () => {
    const damaged = tinyBert();
    damaged.tensors['encoder.layer.1.output.dense.weight'].values[0] = NaN;
    await expect(vectorOf(open(folderWith({}, damaged)), TEXT)).rejects.toThrow(/weight layers.1.w2 holds a NaN/);
  });
});

it('the command writes a vector for each line, as JSON lines or safetensors', async () => {
  const folder = temporaryFolder();
  const [model, input, out] = [
    writeFiles(join(folder, 'model'), bertFiles()),
    join(folder, 'in.txt'),
    join(folder, 'out.safetensors'),
  ];
  const lines = [TEXT, '', 'say "[SEP]"', 'a '.repeat(400)];
  writeFileSync(input, `\ufeff${lines.join('\r\n')}\r\n`, 'utf16le');
  const want = await (await open()).embed(lines, { parseSpecial: false, truncate: true });
  const [printed, saved, failed, refused] = await Promise.all([
    nibblekit(['embed', '--model', model, input, '--truncate']),
    nibblekit(['embed', '--model', model, input, '--out', out, '--truncate']),
    nibblekit(['embed', '--model', join(folder, 'absent'), input, '--out', join(folder, 'never.jsonl')]),
    nibblekit(['embed', '--model', model, input]),
  ]);
  expect([refused.code, refused.stdout]).toEqual([1, '']);
  expect(refused.stderr).toMatch(/line 4 has 402 tokens, but the model takes 300; .*--truncate/);
  const records = printed.stdout.trimEnd().split('\n').map(JSON.parse);
  expect(records.map(({ text, embedding }) => [text, Float32Array.from(embedding)])).toEqual(
    lines.map((text, i) => [text, want[i]]),
  );
  expect(printed.stderr).toMatch(/1 of them had more than 300 tokens/);

  const bytes = new Uint8Array(readFileSync(out));
  const [tensor] = parseSafetensorsHeader(bytes, out).tensors;
  expect([saved.code, tensor.name, tensor.shape]).toEqual([0, 'embeddings', [4, 32]]);
  expect([...new Float32Array(bytes.buffer, tensor.offset)]).toEqual(want.flatMap((vector) => [...vector]));
  expect([failed.code, readdirSync(folder).sort()]).toEqual([1, ['in.txt', 'model', 'out.safetensors']]);
});
