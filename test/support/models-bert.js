// A tiny seeded BERT, as a sentence-transformers folder and as GGUF.
import { floatTensor } from './models-gguf.js';
import { safetensorsBytes, seededNumbers } from './models.js';

const LETTERS = [...'abcdefghijklmnopqrstuvwxyz'];
/** A word is a token a letter. */
export const BERT_TOKENS = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', ...LETTERS, ...LETTERS.map((letter) => `##${letter}`)];

const CONFIG = {
  model_type: 'bert',
  hidden_size: 32,
  intermediate_size: 64,
  num_hidden_layers: 2,
  num_attention_heads: 2,
  vocab_size: BERT_TOKENS.length,
  max_position_embeddings: 320,
  layer_norm_eps: 1e-12,
};

/** Each stem has its name in GGUF, and its shape. */
const OUTER = {
  'embeddings.word_embeddings': ['token_embd', BERT_TOKENS.length, 32],
  'embeddings.token_type_embeddings': ['token_types', 2, 32],
  'embeddings.position_embeddings': ['position_embd', 320, 32],
  'embeddings.LayerNorm': ['token_embd_norm', 32],
};
const LAYER = {
  'attention.self.query': ['attn_q', 32, 32],
  'attention.self.key': ['attn_k', 32, 32],
  'attention.self.value': ['attn_v', 32, 32],
  'attention.output.dense': ['attn_output', 32, 32],
  'attention.output.LayerNorm': ['attn_output_norm', 32],
  'intermediate.dense': ['ffn_up', 64, 32],
  'output.dense': ['ffn_down', 32, 64],
  'output.LayerNorm': ['layer_output_norm', 32],
};

export function tinyBert() {
  const next = seededNumbers(1);
  const stems = Object.entries(OUTER).concat(
    [0, 1].flatMap((layer) =>
      Object.entries(LAYER).map(([stem, [gguf, ...shape]]) => [
        `encoder.layer.${layer}.${stem}`,
        [`blk.${layer}.${gguf}`, ...shape],
      ]),
    ),
  );
  const tensors = {};
  for (const [stem, [gguf, ...shape]] of stems) {
    const add = (ending, sizes, middle) => {
      const values = Float32Array.from(
        { length: sizes.reduce((a, b) => a * b) },
        () => middle + Math.round(next() * 64) / 256,
      );
      tensors[`${stem}.${ending}`] = { gguf: `${gguf}.${ending}`, shape: sizes, values };
    };
    add('weight', shape, shape.length === 1 ? 1 : 0);
    if (!stem.endsWith('_embeddings')) add('bias', [shape[0]], 0);
  }
  return { config: CONFIG, tensors };
}

export const modulesOf = (...kinds) =>
  kinds.map((kind, i) => ({ path: i === 0 ? '' : `${i}_${kind}`, type: `sentence_transformers.models.${kind}` }));

/** As { name: contents }. `changes` are JSON files to add or replace, or with undefined to leave out. */
export function bertFiles({ config, tensors } = tinyBert(), changes = {}) {
  const json = {
    'config.json': config,
    'modules.json': modulesOf('Transformer', 'Pooling', 'Normalize'),
    '1_Pooling/config.json': { pooling_mode_cls_token: false, pooling_mode_mean_tokens: true },
    'sentence_bert_config.json': { max_seq_length: 300 },
    'tokenizer.json': {
      added_tokens: BERT_TOKENS.slice(0, 4).map((content, id) => ({ id, content, special: true })),
      normalizer: { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase: true },
      pre_tokenizer: { type: 'BertPreTokenizer' },
      post_processor: { type: 'BertProcessing', cls: ['[CLS]', 2], sep: ['[SEP]', 3] },
      decoder: { type: 'WordPiece', prefix: '##' },
      model: {
        type: 'WordPiece',
        unk_token: '[UNK]',
        continuing_subword_prefix: '##',
        vocab: Object.fromEntries(BERT_TOKENS.map((token, id) => [token, id])),
      },
    },
    ...changes,
  };
  const files = Object.entries(json).flatMap(([name, value]) => (value ? [[name, JSON.stringify(value)]] : []));
  return { ...Object.fromEntries(files), 'model.safetensors': safetensorsBytes(tensors) };
}

/** Contents for ggufBytes, with no vocabulary. */
export const bertGguf = ({ config, tensors }, poolingType) => ({
  metadata: {
    'general.architecture': 'bert',
    'bert.block_count': config.num_hidden_layers,
    'bert.context_length': config.max_position_embeddings,
    'bert.embedding_length': config.hidden_size,
    'bert.feed_forward_length': config.intermediate_size,
    'bert.attention.head_count': config.num_attention_heads,
    'bert.attention.layer_norm_epsilon': config.layer_norm_eps,
    'bert.attention.causal': false,
    'bert.pooling_type': poolingType,
  },
  tensors: Object.fromEntries(
    Object.values(tensors).map(({ gguf, shape, values }) => [gguf, floatTensor(shape, values)]),
  ),
});
