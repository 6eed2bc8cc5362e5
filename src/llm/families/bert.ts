// BERT, the encoder of MiniLM, E5, BGE and GTE. Every token sees the whole text, positions are learnt and added to the
// embedding, a LayerNorm follows each block, and the feed-forward block has no gate.
import { type Design, NO_ROPE } from '../config.js';
import { MAX_LAYERS, UnsupportedError } from '../load/fields.js';
import type { HubConfig } from '../load/hub-config.js';
import type { Family, TensorSpec, TensorSpecs } from './family.js';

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

/** `dense` and `output` are the names of a classifier's two layers. Without a classifier, the first is the pooler. */
export function headTensors({ head, hiddenSize }: Design, dense = 'pooler.dense', output = 'classifier'): TensorSpecs {
  const layer = (folder: string, gguf: string, rows: number) => ({
    folder,
    gguf,
    shape: [rows, hiddenSize],
    bias: true,
  });
  if (head === 'classifier')
    return { pooler: layer(dense, 'cls', hiddenSize), classifier: layer(output, 'cls.output', 1) };
  return head ? { pooler: layer('pooler.dense', 'cls', hiddenSize) } : {};
}

/** What pretraining needed, and any pooler that is not in `head`. */
export function unusedTensors(head: TensorSpecs): RegExp {
  const pooler = head.pooler?.folder === 'pooler.dense' ? '' : '|pooler\\.';
  return new RegExp(
    `^(embeddings\\.(position|token_type)_ids$|cls\\.(predictions|seq_relationship)\\.|lm_head\\.${pooler})`,
  );
}

/** For a model whose table of positions has rows up to that of the padding token that no text uses. */
export function pastPadding(config: HubConfig, paddingToken: number): Design {
  const design = bert.fromFolder(config);
  return { ...design, paddingToken, maxContextLength: design.maxContextLength - paddingToken - 1 };
}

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

  tensors(design) {
    const { vocabSize, tokenTypes, maxContextLength, paddingToken = -1, hiddenSize, feedForwardSize } = design;
    const output = headTensors(design);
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
        position_embedding: matrix(
          'embeddings.position_embeddings',
          'position_embd',
          maxContextLength + paddingToken + 1,
        ),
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
      output,
      // The first checkpoints called a norm's weight gamma, and its bias beta.
      rename: (name) =>
        name
          .replace(/^(bert|roberta|mpnet)\./, '')
          .replace(/\.gamma$/, '.weight')
          .replace(/\.beta$/, '.bias'),
      ignored: unusedTensors(output),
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
