// Tiny models with each key of a config or a GGUF file that changes the logits, or that looks as if it might.
// test/models/families.test.js runs them through transformers and llama.cpp, and keeps some of their logits for npm test.
import { float, floatTensor, ggufContents } from './models-gguf.js';
import { seededNumbers, tinyModel } from './models.js';

/** One token a character, and longer than every window below. */
export const PROMPT = 'THE-QUICK+BROWN*FOX/JUMP';
export const PROMPT_IDS = [...Buffer.from(PROMPT)];
/** llama.cpp has no shorter context. */
export const CONTEXT_LENGTH = 256;

/** One logit after each token of the prompt. */
export const sampleOf = (logits) =>
  PROMPT_IDS.map((_, row) => logits[(row * logits.length) / PROMPT_IDS.length + 7 * row]);

const factors = (count, step) => Array.from({ length: count }, (_, i) => 1 + step * (i + 1));
const longrope = (pairs, more) => ({
  type: 'longrope',
  short_factor: factors(pairs, 0.125),
  long_factor: factors(pairs, 1),
  ...more,
});
const YARN = { type: 'yarn', factor: 4, original_max_position_embeddings: 64 };
const LLAMA3 = { rope_type: 'llama3', factor: 4, low_freq_factor: 1, high_freq_factor: 4 };
const [FULL, SLIDING] = ['full_attention', 'sliding_attention'];
const QWEN_WINDOW = { use_sliding_window: true, sliding_window: 7 };
const PHI = { model_type: 'phi3', pad_token_id: 0, original_max_position_embeddings: 256 };
const SMOLLM3 = { model_type: 'smollm3', pad_token_id: 0, num_hidden_layers: 4 };
const GEMMA = {
  model_type: 'gemma3_text',
  num_hidden_layers: 6,
  head_dim: 32,
  sliding_window: 7,
  query_pre_attn_scalar: 32,
};

/** Each family as it is published, in small. These also go through llama.cpp's converter. */
export const FAMILIES = {
  llama: { rope_scaling: { ...LLAMA3, original_max_position_embeddings: 64 } },
  mistral: { model_type: 'mistral', sliding_window: 7, head_dim: 32 },
  ministral3: {
    model_type: 'ministral3',
    rope_theta: undefined,
    rope_parameters: {
      ...{ rope_type: 'yarn', rope_theta: 500, factor: 32, original_max_position_embeddings: 8 },
      ...{ beta_fast: 1, beta_slow: 0.125, mscale: 1, mscale_all_dim: 0.5, llama_4_scaling_beta: 0.5 },
    },
  },
  qwen2: { model_type: 'qwen2', ...QWEN_WINDOW, max_window_layers: 1 },
  qwen3: { model_type: 'qwen3', head_dim: 32, ...QWEN_WINDOW, max_window_layers: 0 },
  'Phi-3': { ...PHI, sliding_window: 7 },
  'Phi-4-mini': {
    ...PHI,
    tie_word_embeddings: true,
    partial_rotary_factor: 0.75,
    original_max_position_embeddings: 16,
    rope_scaling: longrope(6),
  },
  smollm3: { ...SMOLLM3, tie_word_embeddings: true },
  gemma3: {
    ...GEMMA,
    tie_word_embeddings: true,
    rope_theta: 1e6,
    rope_local_base_freq: 500,
    rope_scaling: { rope_type: 'linear', factor: 8 },
  },
};

const withoutDefaults = { rope_theta: undefined, rms_norm_eps: undefined, max_position_embeddings: undefined };
const CONFIGS = {
  ...FAMILIES,
  'rope_scaling over rope_parameters': {
    rope_theta: undefined,
    rope_parameters: { rope_type: 'default', rope_theta: 500 },
    rope_scaling: YARN,
  },
  'an empty rope_scaling': { rope_parameters: { rope_type: 'linear', factor: 2, rope_theta: 500 }, rope_scaling: {} },
  'rope_theta beside rope_parameters': { rope_theta: 500, rope_parameters: { rope_type: 'default' } },
  'rope_type over type': { rope_scaling: { ...YARN, rope_type: 'linear' } },
  'keys of RoPE at the top level': { factor: 4, rope_type: 'linear' },
  'original_max_position_embeddings at the top level': { rope_scaling: YARN, original_max_position_embeddings: 16 },
  'llama3 with no original length': { rope_scaling: LLAMA3 },
  'yarn with its own ramp': { rope_scaling: { ...YARN, beta_fast: 4, beta_slow: 0, truncate: false } },
  'yarn with attention_factor': { rope_scaling: { ...YARN, attention_factor: 0.75 } },
  'yarn with mscale': { rope_scaling: { ...YARN, factor: null, mscale: 2, mscale_all_dim: 0.5 } },
  'longrope in llama': { rope_scaling: longrope(8, { original_max_position_embeddings: 16, factor: 2 }) },
  'dynamic within its length': { rope_scaling: { type: 'dynamic', factor: 4 } },
  'dynamic past its length': { rope_scaling: { type: 'dynamic', factor: 4 }, max_position_embeddings: 9 },
  'a window in ministral3': { ...FAMILIES.ministral3, sliding_window: 7 },
  'the defaults of ministral3': { model_type: 'ministral3', ...withoutDefaults },
  'partial_rotary_factor in llama': { partial_rotary_factor: 0.5 },
  'partial_rotary_factor in qwen2': { model_type: 'qwen2', rope_parameters: { partial_rotary_factor: 0.5 } },
  'biases in llama': { attention_bias: true, mlp_bias: true },
  'biases in qwen3': { model_type: 'qwen3', attention_bias: true },
  'a window in llama': QWEN_WINDOW,
  'a window that is off': { model_type: 'qwen2', sliding_window: 7, max_window_layers: 0 },
  'a window that no layer has': { model_type: 'qwen2', ...QWEN_WINDOW },
  'layer_types in qwen3': { model_type: 'qwen3', ...QWEN_WINDOW, max_window_layers: 1, layer_types: [SLIDING, FULL] },
  'layer_types in mistral': { model_type: 'mistral', sliding_window: 7, layer_types: [FULL, SLIDING] },
  'mistral with no window': { model_type: 'mistral', sliding_window: null },
  'longrope within its original length': { ...PHI, original_max_position_embeddings: 24, rope_scaling: longrope(8) },
  'longrope called su': { ...PHI, original_max_position_embeddings: 23, rope_scaling: longrope(8, { type: 'su' }) },
  'longrope with attention_factor': { ...PHI, rope_scaling: longrope(8, { attention_factor: 1.5 }) },
  no_rope_layers: { ...SMOLLM3, no_rope_layers: [0, 1, 1, 1], ...QWEN_WINDOW },
  no_rope_layer_interval: { ...SMOLLM3, no_rope_layer_interval: 2, attention_bias: true, mlp_bias: true },
  'the defaults of llama': withoutDefaults,
  'the defaults of phi3': { ...PHI, ...withoutDefaults, original_max_position_embeddings: undefined },
  'the defaults of smollm3': { ...SMOLLM3, ...withoutDefaults, tie_word_embeddings: undefined },
  'the defaults of gemma3': {
    ...GEMMA,
    ...withoutDefaults,
    query_pre_attn_scalar: undefined,
    tie_word_embeddings: undefined,
  },
  sliding_window_pattern: { ...GEMMA, num_hidden_layers: 3, sliding_window_pattern: 2, attention_bias: true },
  'rope_parameters for each type of layer': {
    ...GEMMA,
    num_hidden_layers: 2,
    layer_types: [FULL, SLIDING],
    rope_parameters: {
      [FULL]: { rope_type: 'linear', factor: 2, rope_theta: 3000 },
      [SLIDING]: { rope_type: 'default', rope_theta: 200 },
    },
  },
};

const renamed = (tensors, rename) => Object.fromEntries(Object.entries(tensors).map(([name, t]) => [rename(name), t]));
function edited(settings, edit) {
  const model = tinyModel(settings);
  return { ...model, ...edit(model) };
}

/** Models for hubFiles, each made on request. */
export const FOLDER_CASES = {
  ...Object.fromEntries(Object.entries(CONFIGS).map(([name, settings]) => [name, () => tinyModel(settings)])),
  'tied, with a head of its own': () =>
    edited({}, ({ config }) => ({ config: { ...config, tie_word_embeddings: true } })),
  'saved without the prefix': () =>
    edited({ tie_word_embeddings: true }, ({ tensors }) => ({ tensors: renamed(tensors, (name) => name.slice(6)) })),
  'ministral3 with a vision tower': () =>
    edited({ ...FAMILIES.ministral3, tie_word_embeddings: true }, ({ config, tensors }) => ({
      config: {
        model_type: 'mistral3',
        text_config: config,
        vision_config: { hidden_size: 8, intermediate_size: 8, num_hidden_layers: 1, num_attention_heads: 1 },
      },
      tensors: {
        ...renamed(tensors, (name) => `language_model.${name}`),
        'vision_tower.ln_pre.weight': { shape: [8], values: new Float32Array(8) },
      },
    })),
  'gemma3 with a vision tower': () =>
    edited(FAMILIES.gemma3, ({ config, tensors }) => ({
      config: {
        model_type: 'gemma3',
        text_config: config,
        vision_config: { hidden_size: 8, intermediate_size: 8, num_hidden_layers: 1, num_attention_heads: 1 },
      },
      tensors: {
        ...renamed(tensors, (name) => `language_model.${name}`),
        'vision_tower.vision_model.post_layernorm.bias': { shape: [8], values: new Float32Array(8) },
      },
    })),
};

const vector = (values) => floatTensor([values.length], Float32Array.from(values));
const LONG_AND_SHORT = {
  'rope_factors_long.weight': vector(factors(6, 1)),
  'rope_factors_short.weight': vector(factors(6, 0.125)),
};
const PHI4_KEYS = { 'rope.dimension_count': 12, 'rope.scaling.attn_factor': 1.25, 'attention.sliding_window': 7 };
const GGUF_YARN = {
  'rope.scaling.type': 'yarn',
  'rope.scaling.factor': float(4),
  'rope.scaling.original_context_length': 64,
};

/** `keys` lack the architecture's prefix. A tensor that is undefined is left out. */
const gguf =
  (settings, keys = {}, more = () => ({})) =>
  () => {
    const { metadata, tensors } = ggufContents(tinyModel(settings));
    for (const key in keys) metadata[`${metadata['general.architecture']}.${key}`] = keys[key];
    const entries = Object.entries({ ...tensors, ...more(tensors) }).filter(([, tensor]) => tensor);
    return { metadata, tensors: Object.fromEntries(entries) };
  };

function fuseQkv(tensors) {
  const changes = {};
  for (const name of Object.keys(tensors).filter((name) => name.includes('attn_q.'))) {
    const names = [...'qkv'].map((part) => name.replace('attn_q', `attn_${part}`));
    const parts = names.map((part) => ((changes[part] = undefined), tensors[part]));
    const shape = parts[0].shape.with(
      0,
      parts.reduce((rows, { shape }) => rows + shape[0], 0),
    );
    changes[name.replace('attn_q', 'attn_qkv')] = {
      shape,
      id: 0,
      bytes: Buffer.concat(parts.map(({ bytes }) => bytes)),
    };
  }
  return changes;
}

/** Contents for ggufBytes, each made on request. */
export const GGUF_CASES = {
  'Phi-3, whose window goes unused': gguf(PHI, { 'attention.sliding_window': 7 }),
  'longrope in a long context': gguf(
    PHI,
    { ...PHI4_KEYS, 'rope.scaling.original_context_length': 255 },
    () => LONG_AND_SHORT,
  ),
  'longrope in a short context': gguf(
    PHI,
    { ...PHI4_KEYS, 'rope.scaling.original_context_length': 256 },
    () => LONG_AND_SHORT,
  ),
  smollm3: gguf(SMOLLM3),
  gemma3: gguf(FAMILIES.gemma3, { 'attention.sliding_window': 7, 'rope.scaling.factor': float(8) }),
  'gemma3 with a pattern and a base for its windows': gguf(GEMMA, {
    'attention.sliding_window': 7,
    'attention.sliding_window_pattern': 2,
    'rope.freq_base_swa': float(500),
  }),
  'gemma3 with no window': gguf(GEMMA, { 'rope.freq_base': float(500) }),
  // With the feed-forward blocks silenced: over so many layers, llama.cpp's rough GELU would hide the scale of the scores.
  'the scores of a Gemma 3 as deep as the 27B': gguf(
    { ...GEMMA, num_hidden_layers: 62, intermediate_size: 8, hidden_size: 32 },
    {},
    (tensors) =>
      Object.fromEntries(
        Object.keys(tensors).flatMap((name) => (name.includes('post_ffw') ? [[name, vector(Array(32).fill(0))]] : [])),
      ),
  ),
  'a window in qwen2': gguf({ model_type: 'qwen2' }, { 'attention.sliding_window': 7 }),
  'a scaling of none': gguf({}, { 'rope.scaling.type': 'none', 'rope.scaling.factor': float(4) }),
  'rope.scale_linear': gguf({}, { 'rope.scale_linear': float(4) }),
  'a factor of 0 over rope.scale_linear': gguf({}, { 'rope.scaling.factor': float(0), 'rope.scale_linear': float(4) }),
  'attn_factor with no scaling': gguf({}, { 'rope.scaling.attn_factor': 1.25 }),
  'attn_factor with yarn': gguf({}, { ...GGUF_YARN, 'rope.scaling.attn_factor': 1.25 }),
  "yarn's other keys": gguf(
    {},
    { ...GGUF_YARN, 'rope.scaling.yarn_beta_slow': 3.5, 'rope.scaling.yarn_attn_factor': 1.5 },
  ),
  'rope_freqs with linear scaling': gguf({}, { 'rope.scaling.factor': float(2) }, () => ({
    'rope_freqs.weight': vector(factors(8, 1)),
  })),
  'attention.scale in llama': gguf({}, { 'attention.scale': 0.5 }),
  'sizes for each layer': gguf({}, { feed_forward_length: [96, 96], 'attention.head_count_kv': [2, 2] }),
  'qwen2 with no bias on K': gguf({ model_type: 'qwen2' }, {}, () => ({ 'blk.0.attn_k.bias': undefined })),
  'a fused QKV with biases': gguf({ model_type: 'qwen2' }, {}, fuseQkv),
  'a bias on the head': gguf({ model_type: 'qwen2' }, {}, () => ({
    'output.bias': vector(Array.from({ length: 264 }, seededNumbers(2))),
  })),
};
