// Each family, module and key against results that sentence-transformers gave, and what is particular to a reranker.
import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createKernels } from '../../src/core/index.js';
import { loadEmbedder, loadReranker } from '../../src/llm/index.js';
import { bertGguf, modulesOf, tinyBert } from '../support/models-bert.js';
import {
  classifier,
  embedded,
  EMBEDDERS,
  encoder,
  RERANKERS,
  sampleOf,
  scored,
  TEXTS,
} from '../support/models-retrieval.js';
import { asFiles } from '../support/models.js';
import { blobOf, load, nk, relativeError } from './helpers.js';

const kept = JSON.parse(readFileSync(new URL('kept-vectors.json', import.meta.url)));

const opener = (loader) => async (files, options) => {
  const model = await loader(files instanceof Blob ? files : asFiles(files), { kernels: nk, ...options });
  onTestFinished(() => model.dispose());
  return model;
};
const [embedderOf, rerankerOf] = [opener(loadEmbedder), opener(loadReranker)];

it.each(Object.keys(EMBEDDERS))('embeds as sentence-transformers does, and each text by itself: %s', async (name) => {
  const embedder = await embedderOf(EMBEDDERS[name]);
  const vectors = await embedded(embedder);
  expect(relativeError(sampleOf(vectors), kept.embedders[name])).toBeLessThan(1e-4);
  expect(vectors[0]).toHaveLength(embedder.dimensions);
  expect(await embedded(embedder, [TEXTS[2], TEXTS[0]])).toEqual([vectors[2], vectors[0]]);
});

it.each(Object.keys(RERANKERS))('scores as sentence-transformers does: %s', async (name) => {
  const scores = (await scored(await rerankerOf(RERANKERS[name]))).flatMap((row) => [...row]);
  expect(relativeError(scores, kept.rerankers[name])).toBeLessThan(1e-4);
});

describe('an embedder', () => {
  it('takes the pooler as an option', async () => {
    const chosen = await embedderOf(EMBEDDERS.bert, { pooling: 'pooler', normalize: true });
    expect(await embedded(chosen)).toEqual(await embedded(await embedderOf(EMBEDDERS['the pooler'])));
  });

  it('normalizes a shortened vector when asked to', async () => {
    const embedder = await embedderOf(EMBEDDERS['LayerNorm, Dropout and truncate_dim'], { normalize: true });
    expect(Math.hypot(...(await embedder.embed(['a']))[0])).toBeCloseTo(1, 6);
  });

  it('finds the weights of a module in a picked folder', async () => {
    const picked = Object.entries(EMBEDDERS.EmbeddingGemma).map(([path, contents]) =>
      Object.assign(new File([contents], path.split('/').at(-1)), { webkitRelativePath: `model/${path}` }),
    );
    const embedder = await loadEmbedder(picked, { kernels: nk });
    onTestFinished(() => embedder.dispose());
    expect(relativeError(sampleOf(await embedded(embedder)), kept.embedders.EmbeddingGemma)).toBeLessThan(1e-4);
  });
});

describe('a reranker', () => {
  const texts = Array.from({ length: 20 }, (_, i) => 'the quick brown fox '.repeat(4).slice(i, i + ((i * i) % 61)));

  it.each([
    ['bert', { bits: 8 }],
    ['mpnet', undefined],
  ])('of %s gives a score the same bits in any batch and on any threads (%j)', async (type, quantize) => {
    const reranker = await rerankerOf(RERANKERS[type], { quantize });
    const alone = await Promise.all(texts.map(async (text) => (await reranker.score('who', [text]))[0]));
    const kernels = await createKernels({ threads: 2 });
    onTestFinished(() => kernels.dispose());
    const threaded = await rerankerOf(RERANKERS[type], { quantize, kernels });
    expect(await threaded.score('who', texts)).toEqual(Float32Array.from(alone));
  });

  it('gives logits when asked, refuses a long pair, and leaves no memory behind', async () => {
    const before = nk.memoryUsage().usedBytes;
    const [plain, logits] = [
      await rerankerOf(RERANKERS.bert),
      await rerankerOf(RERANKERS.bert, { sigmoid: false, maxTokens: 9 }),
    ];
    const [[score], [logit]] = [await plain.score('who', ['it']), await logits.score('who', ['it'])];
    expect(score).toBeCloseTo(1 / (1 + Math.exp(-logit)), 6);
    await expect(logits.score('who', ['it', 'fed it'])).rejects.toThrow(
      /texts\[1\] with the query has 11 tokens, but the model takes 9/,
    );
    await expect(plain.score(['who'], [])).rejects.toThrow(/query must be a string/);
    await expect(plain.score('who', [[1]])).rejects.toThrow(/texts\[0\] must be a string/);
    expect(await plain.score('who', [])).toEqual(new Float32Array(0));
    for (const model of [plain, logits]) model.dispose();
    expect(nk.memoryUsage().usedBytes).toBe(before);
  });
});

describe('is refused by name', () => {
  const pooled = { 'modules.json': modulesOf('Transformer', 'Pooling'), '1_Pooling/config.json': {} };
  const withKeys = (keys, name = 'sentence_bert_config.json') => encoder('bert', { ...pooled, [name]: keys });
  const withDense = (keys) => ({ ...EMBEDDERS.EmbeddingGemma, '2_Dense/config.json': JSON.stringify(keys) });

  it.each([
    [
      /processing_kwargs.text.add_special_tokens false/,
      withKeys({ processing_kwargs: { text: { add_special_tokens: false } } }),
    ],
    [
      /processing_kwargs.text.split_special_tokens/,
      withKeys({ processing_kwargs: { text: { split_special_tokens: true } } }),
    ],
    [/tokenizer_args.add_eos_token/, withKeys({ tokenizer_args: { add_eos_token: true } })],
    [/config_kwargs.num_hidden_layers/, withKeys({ config_kwargs: { num_hidden_layers: 1 } })],
    [/tokenizer_name_or_path in sentence_bert_config.json/, withKeys({ tokenizer_name_or_path: 'other' })],
    [/transformer_task "fill-mask"/, withKeys({ transformer_task: 'fill-mask' })],
    [/method_output_name/, withKeys({ modality_config: { text: { method_output_name: ['hidden_states', 1] } } })],
    [/through a chat template/, withKeys({ modality_config: { message: {} } })],
    [/model_type "SparseEncoder"/, withKeys({ model_type: 'SparseEncoder' }, 'config_sentence_transformers.json')],
    [/default_prompt_name "other"/, withKeys({ default_prompt_name: 'other' }, 'config_sentence_transformers.json')],
    [/module "custom.Transformer"/, withKeys([{ type: 'custom.Transformer', path: '' }], 'modules.json')],
    [
      /module "Pooling" in "2_Pooling" is not supported in place 2/,
      withKeys(modulesOf('Transformer', 'Dense', 'Pooling'), 'modules.json'),
    ],
    [/make no vector of the model's last_hidden_state/, withKeys(modulesOf('Transformer'), 'modules.json')],
    [/activation_function "torch.nn.Mish"/, withDense({ out_features: 96, activation_function: 'torch.nn.Mish' })],
    [/module_input_name "token_embeddings"/, withDense({ out_features: 96, module_input_name: 'token_embeddings' })],
    [
      /must hold linear.bias \[96\], linear.weight \[96, 64\], but holds linear.weight/,
      withDense({ out_features: 96 }),
    ],
    [/use loadReranker/, RERANKERS.bert],
    [/family llama, which has no pooler/, EMBEDDERS.LlamaModel, { pooling: 'pooler' }],
  ])('as an embedder: %s', async (message, files, options = {}) => {
    const { usedBytes } = nk.memoryUsage();
    await expect(embedderOf(files, options)).rejects.toThrow(message);
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
  });

  it.each([
    [/is a "BertModel", and only a model ForSequenceClassification/, EMBEDDERS.bert],
    [/is a "LlamaForCausalLM"/, EMBEDDERS.LlamaForCausalLM],
    [/has 2 labels/, classifier('bert', { 'config.json': { id2label: { 0: 'no', 1: 'yes' } } })],
    [/a reranker must be a folder/, blobOf(bertGguf(tinyBert(), 4))],
  ])('as a reranker: %s', (message, files) => expect(rerankerOf(files)).rejects.toThrow(message));

  it('as a model that writes, if it attends in both directions', () =>
    expect(load(asFiles(EMBEDDERS.EmbeddingGemma))).rejects.toThrow(/use_bidirectional_attention.*use loadEmbedder/));
});
