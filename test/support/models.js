// Tiny seeded language models, and their files as transformers would save them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const CHAT_TEMPLATE =
  '{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}' +
  '{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}';
export const SPECIAL_TOKENS = ['<|im_start|>', '<|im_end|>'];
export const MERGES = ['Ġ t', 'h e', 'Ġt he', 'Ġ a', 'o n', 'i n'];

/** GPT-2's spelling of bytes: the unprintable ones move to U+0100 and on. */
function byteCharacters() {
  let moved = 0;
  const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isPrintable(byte) ? byte : 256 + moved++));
}

/** The id of a byte is its value. */
export const TOKENS = [...byteCharacters(), ...MERGES.map((merge) => merge.replace(' ', '')), ...SPECIAL_TOKENS];

/** Uniform in [-1, 1). */
export const seededNumbers = (seed) => () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 31 - 1;

/** The names and shapes of the tensors that a config.json calls for. */
export function tensorShapes(config) {
  const { model_type: type, hidden_size: hidden, intermediate_size: wide, head_dim: head } = config;
  const [queries, keys] = [config.num_attention_heads * head, config.num_key_value_heads * head];
  const isGemma = type === 'gemma3_text';
  const shapes = { 'model.embed_tokens.weight': [config.vocab_size, hidden] };
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const add = (name, ...shape) => (shapes[`model.layers.${layer}.${name}`] = shape);
    const linear = (name, rows, cols, hasBias) => {
      add(`${name}_proj.weight`, rows, cols);
      if (hasBias) add(`${name}_proj.bias`, rows);
    };
    add('input_layernorm.weight', hidden);
    if (type === 'phi3') linear('self_attn.qkv', queries + 2 * keys, hidden);
    for (const name of type === 'phi3' ? '' : 'qkv') {
      linear(`self_attn.${name}`, name === 'q' ? queries : keys, hidden, type === 'qwen2' || config.attention_bias);
      if ((type === 'qwen3' || isGemma) && name !== 'v') add(`self_attn.${name}_norm.weight`, head);
    }
    linear('self_attn.o', hidden, queries, config.attention_bias);
    add('post_attention_layernorm.weight', hidden);
    for (const place of isGemma ? ['pre', 'post'] : []) add(`${place}_feedforward_layernorm.weight`, hidden);
    if (type === 'phi3') linear('mlp.gate_up', 2 * wide, hidden);
    else for (const name of ['gate', 'up']) linear(`mlp.${name}`, wide, hidden, config.mlp_bias);
    linear('mlp.down', hidden, wide, config.mlp_bias);
  }
  shapes['model.norm.weight'] = [hidden];
  if (config.tie_word_embeddings === false) shapes['lm_head.weight'] = [config.vocab_size, hidden];
  return shapes;
}

/** `settings` are keys of config.json. Every value has 7 significant bits at most, so it is exact in F16 and BF16. */
export function tinyModel(settings = {}, seed = 1) {
  const config = {
    model_type: 'llama',
    hidden_size: 64,
    intermediate_size: 96,
    num_hidden_layers: 2,
    num_attention_heads: 4,
    num_key_value_heads: 2,
    head_dim: 16,
    vocab_size: TOKENS.length,
    max_position_embeddings: 256,
    rms_norm_eps: 1e-5,
    rope_theta: 10000,
    tie_word_embeddings: false,
    eos_token_id: TOKENS.indexOf('<|im_end|>'),
    ...settings,
  };
  const next = seededNumbers(seed);
  // Gemma's norms add the 1 themselves.
  const unit = config.model_type === 'gemma3_text' ? 0 : 1;
  const tensors = Object.entries(tensorShapes(config)).map(([name, shape]) => {
    const draw = name.includes('norm')
      ? () => unit + Math.round(next() * 16) / 64
      : () => Math.round(next() * 64) / 256;
    return [name, { shape, values: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, draw) }];
  });
  return { config, tensors: Object.fromEntries(tensors) };
}

/** For zeros and values that are normal and exact in `type`. */
export function floatBytes(values, type) {
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const half = (word) => ((word >>> 16) & 0x8000) | (word << 1 ? ((word & 0x7fffffff) >>> 13) - (112 << 10) : 0);
  const stored = type === 'F32' ? bits : Uint16Array.from(bits, type === 'F16' ? half : (word) => word >>> 16);
  return Buffer.from(stored.buffer, stored.byteOffset, stored.byteLength);
}

export function safetensorsBytes(tensors, dtype = 'F32') {
  const header = {};
  let end = 0;
  const data = Object.entries(tensors).map(([name, { shape, values }]) => {
    const bytes = floatBytes(values, dtype);
    header[name] = { dtype, shape, data_offsets: [end, (end += bytes.length)] };
    return bytes;
  });
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}

const tokenizerFiles = () => ({
  'tokenizer.json': JSON.stringify({
    added_tokens: SPECIAL_TOKENS.map((content) => ({ id: TOKENS.indexOf(content), content, special: true })),
    normalizer: null,
    pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false },
    post_processor: null,
    decoder: { type: 'ByteLevel' },
    model: { type: 'BPE', vocab: Object.fromEntries(TOKENS.map((token, id) => [token, id])), merges: MERGES },
  }),
  'tokenizer_config.json': JSON.stringify({ eos_token: '<|im_end|>', chat_template: CHAT_TEMPLATE }),
});

/** A Hugging Face folder, as { name: contents }. */
export function hubFiles({ config, tensors }, { dtype = 'F32', shards = 1, tokenizer = true } = {}) {
  const files = { 'config.json': JSON.stringify(config), ...(tokenizer && tokenizerFiles()) };
  if (shards === 1) return { ...files, 'model.safetensors': safetensorsBytes(tensors, dtype) };
  const weightMap = {};
  for (let shard = 0; shard < shards; shard++) {
    const name = `model-0000${shard + 1}-of-0000${shards}.safetensors`;
    const share = Object.entries(tensors).filter((_, i) => i % shards === shard);
    for (const [tensor] of share) weightMap[tensor] = name;
    files[name] = safetensorsBytes(Object.fromEntries(share), dtype);
  }
  return { ...files, 'model.safetensors.index.json': JSON.stringify({ weight_map: weightMap }) };
}

export const asFiles = (files) => Object.entries(files).map(([name, contents]) => new File([contents], name));

export function writeFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}
