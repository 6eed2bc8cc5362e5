import { describe, expect, it } from 'vitest';
import { reference } from '../../src/reference/index.js';
import { BLOCK_TYPES, floatTensor, ggufContents, ggufName } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { blobOf, folderOf, load, logitsOf, relativeError, someIds } from './helpers.js';
import { oracleLogits } from './oracle.js';

const IDS = someIds(21);
const errorOf = async (source, want, options) =>
  relativeError(await logitsOf(await load(source, { chunkLength: 8, ...options }), IDS), want);

describe.each([
  ['llama', {}],
  ['llama, tied, ungrouped heads', { tie_word_embeddings: true, num_key_value_heads: 4 }],
  ['llama with biases and odd sizes', { attention_bias: true, mlp_bias: true, intermediate_size: 75, hidden_size: 40 }],
  ['qwen2', { model_type: 'qwen2', rope_theta: 1e6 }],
  ['qwen3', { model_type: 'qwen3', head_dim: 32, num_key_value_heads: 1 }],
])('%s', (_, settings) => {
  const model = tinyModel(settings);
  const want = oracleLogits(model, IDS);

  it.each(['F32', 'F16', 'BF16'])('matches float64 from %s, as a folder and as GGUF', async (dtype) => {
    expect(await errorOf(folderOf(model, { dtype }), want)).toBeLessThan(2e-5);
    expect(await errorOf(blobOf(ggufContents(model, dtype)), want)).toBeLessThan(2e-5);
  });
});

describe('GGUF block types', () => {
  // Qwen's rows are stored in their own order, so the decoded blocks are the oracle's weights as they are.
  const model = tinyModel({
    model_type: 'qwen2',
    hidden_size: 256,
    head_dim: 64,
    intermediate_size: 256,
    num_hidden_layers: 1,
  });

  it.each(Object.keys(BLOCK_TYPES))('%s runs as its decoded weights do', async (type) => {
    const contents = ggufContents(model, type);
    const decoded = Object.entries(model.tensors).map(([name, { shape, values }]) => {
      const [rows, cols] = shape;
      const { bytes } = contents.tensors[ggufName(name)];
      return [name, { values: cols ? reference.importGgml(type, bytes, { rows, cols }).values : values }];
    });
    const want = oracleLogits({ ...model, tensors: Object.fromEntries(decoded) }, IDS);
    expect(await errorOf(blobOf(contents), want, { activations: 'f32' })).toBeLessThan(5e-5);
    expect(await errorOf(blobOf(contents), want)).toBeLessThan(0.1);
  });
});

describe('RoPE scaling', () => {
  const plain = tinyModel();
  const clamp = (value) => Math.min(Math.max(value, 0), 1);
  const turns = Array.from({ length: 8 }, (_, i) => (64 * 10000 ** (-i / 8)) / (2 * Math.PI));
  const blend = (kept) => 1 / (kept + (1 - kept) / 4);
  const scalings = {
    linear: { divisors: turns.map(() => 4) },
    llama3: { divisors: turns.map((count) => blend(clamp((count - 1) / 3))) },
    // No pair turns 32 times in 64 positions, and pair 3 is the first to turn less than once.
    yarn: { divisors: turns.map((_, i) => blend(1 - clamp(i / 3))), magnitude: 1 + 0.1 * Math.log(4) },
  };
  const sizes = { factor: 4, original_max_position_embeddings: 64, low_freq_factor: 1, high_freq_factor: 4 };

  it.each(Object.keys(scalings))('reads %s in each spelling', async (type) => {
    const want = oracleLogits(plain, IDS, scalings[type]);
    expect(relativeError(oracleLogits(plain, IDS), want)).toBeGreaterThan(0.01);
    for (const settings of [
      { rope_scaling: { type, ...sizes } },
      { rope_scaling: { rope_type: type, ...sizes } },
      { rope_theta: undefined, rope_scaling: null, rope_parameters: { rope_type: type, rope_theta: 10000, ...sizes } },
    ]) {
      expect(await errorOf(folderOf(tinyModel(settings)), want)).toBeLessThan(2e-5);
    }

    const contents = ggufContents(plain);
    if (type === 'llama3') {
      contents.tensors['rope_freqs.weight'] = floatTensor([8], Float32Array.from(scalings.llama3.divisors));
    } else {
      const keys = { type, factor: 4, original_context_length: 64 };
      for (const key in keys) contents.metadata[`llama.rope.scaling.${key}`] = keys[key];
    }
    expect(await errorOf(blobOf(contents), want)).toBeLessThan(2e-5);
  });
});

describe('config', () => {
  it('defaults to a modest context, and takes a longer one when asked', async () => {
    const long = folderOf(tinyModel({ max_position_embeddings: 131072 }));
    expect((await load(long)).config).toMatchObject({ contextLength: 2048, maxContextLength: 131072 });
    expect((await load(folderOf())).config.contextLength).toBe(256);
    expect((await load(folderOf(), { contextLength: 300 })).config.contextLength).toBe(300);
  });

  it('goes past a sliding window', async () => {
    const { config } = await load(folderOf(tinyModel({ model_type: 'mistral', sliding_window: 100 })));
    expect(config).toMatchObject({ contextLength: 256, slidingWindow: 100, slidingLayers: [0, 1] });
  });

  it('joins the EOS ids of generation_config.json and config.json', async () => {
    const generation = new File(['{"eos_token_id": [5, 7], "bos_token_id": 3}'], 'generation_config.json');
    const { config } = await load([...folderOf(tinyModel({ eos_token_id: 9 })), generation]);
    expect(config).toMatchObject({ eosTokens: [5, 7, 9], bosToken: 3 });
  });

  it('finds a tied matrix under either name, and ignores stored frequencies', async () => {
    const { config, tensors } = tinyModel({ tie_word_embeddings: true });
    const want = await logitsOf(await load(folderOf({ config, tensors })));
    const { 'model.embed_tokens.weight': tied, ...rest } = tensors;
    const extras = {
      'lm_head.weight': tied,
      'model.layers.0.self_attn.rotary_emb.inv_freq': rest['model.norm.weight'],
    };
    for (const kept of [tensors, rest]) {
      expect(await logitsOf(await load(folderOf({ config, tensors: { ...kept, ...extras } })))).toEqual(want);
    }
  });
});
