// The models of models.js as GGUF files, laid out as llama.cpp's converter does.
import { CHAT_TEMPLATE, floatBytes, MERGES, seededNumbers, SPECIAL_TOKENS, TOKENS } from './models.js';

const ALIGNMENT = 32;
const FLOAT_IDS = { F32: 0, F16: 1, BF16: 30 };
/** `halves` are the offsets of a block's half floats, and `scale` keeps random codes near the size of real weights. */
export const BLOCK_TYPES = {
  Q4_0: { id: 2, values: 32, bytes: 18, halves: [0], scale: 2 ** -6 },
  Q4_1: { id: 3, values: 32, bytes: 20, halves: [0, 2], scale: 2 ** -7 },
  Q5_0: { id: 6, values: 32, bytes: 22, halves: [0], scale: 2 ** -7 },
  Q5_1: { id: 7, values: 32, bytes: 24, halves: [0, 2], scale: 2 ** -8 },
  Q8_0: { id: 8, values: 32, bytes: 34, halves: [0], scale: 2 ** -10 },
  Q4_K: { id: 12, values: 256, bytes: 144, halves: [0, 2], scale: 2 ** -12 },
  Q5_K: { id: 13, values: 256, bytes: 176, halves: [0, 2], scale: 2 ** -13 },
  Q6_K: { id: 14, values: 256, bytes: 210, halves: [208], scale: 2 ** -14 },
};

const RENAMES = Object.entries({
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  lm_head: 'output',
  'model.layers': 'blk',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  gate_up: 'up',
  o_proj: 'output',
  _proj: '',
  'self_attn.': 'attn_',
  'mlp.': 'ffn_',
});
const GEMMA_RENAMES = Object.entries({
  post_attention_layernorm: 'post_attention_norm',
  pre_feedforward_layernorm: 'ffn_norm',
  post_feedforward_layernorm: 'post_ffw_norm',
});
export const ggufName = (name, isGemma = false) =>
  [...(isGemma ? GEMMA_RENAMES : []), ...RENAMES].reduce((text, [from, to]) => text.replace(from, to), name);

const architectureOf = ({ model_type: type }) => ({ mistral: 'llama', gemma3_text: 'gemma3' })[type] ?? type;

/** A number that is stored as f32 even if it is whole. */
export const float = (value) => new Number(value);

const bytesOf = (Type, value) => Buffer.from(Type.of(value).buffer);
const u32 = (value) => bytesOf(Uint32Array, value);
const u64 = (value) => bytesOf(BigUint64Array, BigInt(value));
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const padding = (length) => Buffer.alloc(-length & (ALIGNMENT - 1));

/** A GGUF value's type id and bytes. Integers become u32, other numbers and Float32Arrays f32. */
function typed(value, isFloat = false) {
  if (typeof value === 'string') return [8, text(value)];
  if (typeof value === 'boolean') return [7, Buffer.of(Number(value))];
  if (value instanceof Number) return typed(Number(value), true);
  if (typeof value === 'number') {
    return Number.isInteger(value) && !isFloat ? [4, u32(value)] : [6, bytesOf(Float32Array, value)];
  }
  const itemType = { Uint8Array: 0, Int32Array: 5 }[value.constructor.name];
  if (itemType !== undefined) return [9, Buffer.concat([u32(itemType), u64(value.length), Buffer.from(value.buffer)])];
  const items = Array.from(value, (item) => typed(item, value instanceof Float32Array));
  return [9, Buffer.concat([u32(items[0][0]), u64(items.length), ...items.map(([, bytes]) => bytes)])];
}

/** The pieces of a file. `tensors` is { name: { shape, id, bytes } }; undefined metadata is left out. */
export function ggufPieces({ metadata, tensors }) {
  const fields = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const header = [Buffer.from('GGUF'), u32(3), u64(Object.keys(tensors).length), u64(fields.length)];
  for (const [key, value] of fields) {
    const [type, bytes] = typed(value);
    header.push(text(key), u32(type), bytes);
  }
  const data = [];
  let offset = 0;
  for (const [name, { shape, id, bytes }] of Object.entries(tensors)) {
    header.push(text(name), u32(shape.length), ...shape.toReversed().map(u64), u32(id), u64(offset));
    data.push(bytes, padding(bytes.length));
    offset += bytes.length + data.at(-1).length;
  }
  const start = Buffer.concat(header);
  return [start, padding(start.length), ...data];
}

export const ggufBytes = (contents) => Buffer.concat(ggufPieces(contents));

export function ggufMetadata(config) {
  const sizes = {
    block_count: config.num_hidden_layers,
    context_length: config.max_position_embeddings,
    embedding_length: config.hidden_size,
    feed_forward_length: config.intermediate_size,
    'attention.head_count': config.num_attention_heads,
    'attention.head_count_kv': config.num_key_value_heads,
    'attention.key_length': config.head_dim,
    'attention.value_length': config.head_dim,
    'attention.layer_norm_rms_epsilon': config.rms_norm_eps,
    'rope.freq_base': config.rope_theta && float(config.rope_theta),
  };
  return {
    'general.architecture': architectureOf(config),
    ...Object.fromEntries(Object.entries(sizes).map(([key, value]) => [`${architectureOf(config)}.${key}`, value])),
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'gpt-2',
    'tokenizer.ggml.tokens': TOKENS,
    'tokenizer.ggml.token_type': TOKENS.map((token) => (SPECIAL_TOKENS.includes(token) ? 3 : 1)),
    'tokenizer.ggml.merges': MERGES,
    'tokenizer.ggml.eos_token_id': config.eos_token_id,
    'tokenizer.chat_template': CHAT_TEMPLATE,
  };
}

export function randomBlocks(type, shape, seed = 1) {
  const { id, values, bytes: blockBytes, halves, scale } = BLOCK_TYPES[type];
  const bytes = Buffer.alloc(((shape[0] * shape[1]) / values) * blockBytes);
  const next = seededNumbers(seed);
  for (let i = 0; i < bytes.length; i++) bytes[i] = 128 * (next() + 1);
  const size = floatBytes(Float32Array.of(scale), 'F16').readUInt16LE();
  for (let block = 0; block < bytes.length; block += blockBytes) {
    // The sign and the mantissa stay random.
    for (const at of halves) bytes.writeUInt16LE(size | (bytes.readUInt16LE(block + at) & 0x83ff), block + at);
  }
  return { shape, id, bytes };
}

export const floatTensor = (shape, values, type = 'F32') => ({
  shape,
  id: FLOAT_IDS[type],
  bytes: floatBytes(values, type),
});

/** Within each head, row i of the first half and row i of the second become neighbours. */
function interleaveHalves({ shape, values }, headDim) {
  const cols = shape[1] ?? 1;
  return values.map((_, i) => {
    const inHead = Math.floor(i / cols) % headDim;
    return values[i + ((inHead >> 1) + ((inHead % 2) * headDim) / 2 - inHead) * cols];
  });
}

/** Contents for ggufBytes. With a block type, the matrices are random blocks in place of the model's own. */
export function ggufContents({ config, tensors }, type = 'F32') {
  const isGemma = architectureOf(config) === 'gemma3';
  const entries = Object.entries(tensors).map(([name, tensor], i) => {
    const { shape } = tensor;
    const stored = ggufName(name, isGemma);
    if (shape.length === 2 && type in BLOCK_TYPES) return [stored, randomBlocks(type, shape, i)];
    const isRotated = ['llama', 'smollm3'].includes(architectureOf(config)) && /[qk]_proj/.test(name);
    let values = isRotated ? interleaveHalves(tensor, config.head_dim) : tensor.values;
    if (isGemma && name.includes('norm')) values = values.map((value) => value + 1);
    return [stored, floatTensor(shape, values, shape.length === 2 ? type : 'F32')];
  });
  return { metadata: ggufMetadata(config), tensors: Object.fromEntries(entries) };
}
