// BERT, the encoder of MiniLM, E5, BGE and GTE. Every token sees the whole text, positions are learnt and added to the
// embedding, a LayerNorm follows each block, and the feed-forward block has no gate.
import { type Design, NO_ROPE } from '../config.js';
import { MAX_LAYERS, UnsupportedError } from '../load/fields.js';
import type { Family, TensorSpec } from './family.js';

type Sizes = 'layers' | 'hiddenSize' | 'feedForwardSize' | 'heads' | 'vocabSize' | 'normEps' | 'maxContextLength';

const encoder = (sizes: Pick<Design, Sizes | 'tokenTypes'>): Design => ({
  ...sizes,
  kvHeads: sizes.heads,
  headDim: Math.floor(sizes.hiddenSize / sizes.heads),
  rope: NO_ROPE,
  biases: ['q', 'k', 'v', 'o', 'w2', 'w3'],
  tiedEmbeddings: false,
  isEncoder: true,
});

export const bert: Family = {
  name: 'bert',
  modelTypes: ['bert'],
  ggufArchitectures: ['bert'],

  fromFolder(config) {
    config.checkIsPlain();
    config.checkActivation('hidden_act', ['gelu']);
    config.refuse('is_decoder', 'add_cross_attention');
    if ((config.get('position_embedding_type') ?? 'absolute') !== 'absolute') config.refuse('position_embedding_type');
    return encoder({
      layers: config.size('num_hidden_layers', undefined, MAX_LAYERS),
      hiddenSize: config.size('hidden_size'),
      feedForwardSize: config.size('intermediate_size'),
      heads: config.size('num_attention_heads'),
      vocabSize: config.size('vocab_size'),
      tokenTypes: config.size('type_vocab_size', 2),
      normEps: config.nonNegative('layer_norm_eps', 1e-12),
      maxContextLength: config.size('max_position_embeddings', 512),
    });
  },

  fromGguf(config) {
    config.refuse('attention.causal');
    const embedding = config.tensor('token_embd.weight');
    if (!embedding) throw new UnsupportedError('tensor token_embd.weight is missing');
    return encoder({
      layers: config.size('block_count', undefined, MAX_LAYERS),
      hiddenSize: config.size('embedding_length'),
      feedForwardSize: config.layerSize('feed_forward_length'),
      heads: config.layerSize('attention.head_count'),
      vocabSize: embedding.rows,
      tokenTypes: config.tensor('token_types.weight')?.rows ?? 2,
      normEps: config.nonNegative('attention.layer_norm_epsilon'),
      maxContextLength: config.size('context_length'),
    });
  },

  tensors({ vocabSize, tokenTypes, maxContextLength, hiddenSize, feedForwardSize }) {
    const matrix = (folder: string, gguf: string, rows = hiddenSize, cols = hiddenSize): TensorSpec => ({
      folder,
      gguf,
      shape: [rows, cols],
    });
    const norm = (folder: string, gguf: string): TensorSpec => ({ folder, gguf, shape: [hiddenSize], bias: true });
    return {
      input: {
        embedding: matrix('embeddings.word_embeddings', 'token_embd', vocabSize),
        type_embedding: matrix('embeddings.token_type_embeddings', 'token_types', tokenTypes),
        position_embedding: matrix('embeddings.position_embeddings', 'position_embd', maxContextLength),
        embedding_norm: norm('embeddings.LayerNorm', 'token_embd_norm'),
      },
      layerPrefix: 'encoder.layer',
      layer: {
        q: matrix('attention.self.query', 'attn_q'),
        k: matrix('attention.self.key', 'attn_k'),
        v: matrix('attention.self.value', 'attn_v'),
        o: matrix('attention.output.dense', 'attn_output'),
        w3: matrix('intermediate.dense', 'ffn_up', feedForwardSize),
        w2: matrix('output.dense', 'ffn_down', hiddenSize, feedForwardSize),
        post_attention_norm: norm('attention.output.LayerNorm', 'attn_output_norm'),
        post_ffn_norm: norm('output.LayerNorm', 'layer_output_norm'),
      },
      fused: [{ gguf: 'attn_qkv', optionalInGguf: true, parts: ['q', 'k', 'v'] }],
      output: {},
      // The first checkpoints called a norm's weight gamma, and its bias beta.
      rename: (name) =>
        name
          .replace(/^bert\./, '')
          .replace(/\.gamma$/, '.weight')
          .replace(/\.beta$/, '.bias'),
      // What pretraining needed. A classifier's tensors are refused: such a model is a reranker, and gives no embeddings.
      ignored: /^(embeddings\.(position|token_type)_ids$|pooler\.|cls\.(predictions|seq_relationship)\.)/,
    };
  },

  embed(blocks, weights, rows) {
    blocks.embed(weights.embedding, rows.residual);
    blocks.embedPositions(weights, rows.hidden);
    blocks.addAndLayerNorm(rows.hidden, weights.embedding_norm);
  },

  layer(blocks, weights, rows) {
    blocks.projectQkv(rows.residual, weights);
    blocks.attend(rows.query, rows.key, rows.value, rows.attended);
    blocks.linear(rows.attended, weights.o, rows.hidden);
    blocks.addAndLayerNorm(rows.hidden, weights.post_attention_norm);

    blocks.linear(rows.residual, weights.w3, rows.up);
    blocks.gelu(rows.up, rows.activated);
    blocks.linear(rows.activated, weights.w2, rows.hidden);
    blocks.addAndLayerNorm(rows.hidden, weights.post_ffn_norm);
  },

  finish: (_blocks, _weights, rows) => rows.residual,
};
