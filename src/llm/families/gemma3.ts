// Gemma 3, without the vision tower of its larger sizes. Most layers attend through a window and have a RoPE of their own.
// Each block has a norm after it as well as before, the gate is GELU, and the embedding is scaled by √hiddenSize.
import { type Design, layersWhere } from '../config.js';
import { MAX_CONTEXT, UnsupportedError } from '../load/fields.js';
import type { GgufConfig } from '../load/gguf-config.js';
import type { HubConfig } from '../load/hub-config.js';
import { readRope } from '../load/hub-rope.js';
import type { Family, TensorSpec } from './family.js';
import { llama, withoutVision } from './llama.js';

/** The published configs with a vision tower leave out every key that has its default. */
const DEFAULTS = {
  vocab_size: 262208,
  hidden_size: 2304,
  intermediate_size: 9216,
  num_hidden_layers: 26,
  num_attention_heads: 8,
  num_key_value_heads: 4,
  head_dim: 256,
  max_position_embeddings: 131072,
  tie_word_embeddings: true,
  sliding_window: 4096,
};
/** The last layer of each six sees everything. */
const PATTERN = 6;
const SLIDING_BASE = 10000;
/** GGUF has no key for the scale of the scores. llama.cpp tells the one size where it differs by its depth. */
const LAYERS_OF_27B = 62;

function ropeOf(config: HubConfig, sizes: Omit<Design, 'rope'>, layerType: string, base: number, scaling?: object) {
  const given = config.part(config.object('rope_parameters')).object(layerType);
  const { rope, longRope } = readRope(config.part({ rope_theta: base, ...given, ...scaling }), sizes);
  if (longRope) throw new UnsupportedError('the RoPE scaling "longrope" is not supported in Gemma 3');
  return rope;
}

/** EmbeddingGemma's window is that of both directions together. */
function inBothDirections(config: HubConfig): HubConfig {
  if (!config.get('use_bidirectional_attention')) return config;
  return config.with({ is_causal: false, sliding_window: Math.floor(config.size('sliding_window') / 2) });
}

function ggufSlidingLayers(config: GgufConfig, layers: number): number[] {
  const key = 'attention.sliding_window_pattern';
  const pattern = config.get(key) ?? PATTERN;
  if (Array.isArray(pattern)) return layersWhere(layers, (layer) => Boolean(pattern[layer]));
  return layersWhere(layers, (layer) => pattern === 0 || (layer + 1) % config.size(key, PATTERN) !== 0);
}

export const gemma3: Family = {
  ...llama,
  name: 'gemma3',
  modelTypes: ['gemma3_text', 'gemma3'],
  ggufArchitectures: ['gemma3'],

  fromFolder(outer) {
    outer.checkIsPlain();
    const isTextOnly = outer.get('model_type') === 'gemma3_text';
    const config = inBothDirections(
      (isTextOnly ? outer : outer.part(outer.object('text_config'))).withDefaults(DEFAULTS),
    );
    config.checkActivation('hidden_activation', ['gelu_pytorch_tanh', 'gelu_new']);
    config.refuse('final_logit_softcapping', 'attn_logit_softcapping');
    const sizes = config.sizes();
    const pattern = config.size('sliding_window_pattern', PATTERN);
    return {
      ...sizes,
      ...config.typedWindows((layer) => (layer + 1) % pattern !== 0),
      rope: ropeOf(config, sizes, 'full_attention', config.positive('rope_theta', 1e6), config.object('rope_scaling')),
      slidingRope: ropeOf(config, sizes, 'sliding_attention', config.positive('rope_local_base_freq', SLIDING_BASE)),
      biases: config.attentionBiases(),
      tiedEmbeddings: Boolean(outer.withDefaults(DEFAULTS).get('tie_word_embeddings')),
      attentionScale: config.positive('query_pre_attn_scalar', 256) ** -0.5,
      embeddingScale: Math.sqrt(sizes.hiddenSize),
    };
  },

  fromGguf(config) {
    config.refuse('final_logit_softcapping');
    const design = config.decoder({ partialRope: true });
    const { layers, hiddenSize, heads, headDim, rope } = design;
    const windows = config.get('attention.sliding_window') && {
      slidingWindow: config.size('attention.sliding_window', undefined, MAX_CONTEXT),
      slidingLayers: ggufSlidingLayers(config, layers),
      slidingRope: { ...rope, base: config.positive('rope.freq_base_swa', SLIDING_BASE), scaling: undefined },
    };
    return {
      ...design,
      ...(windows || {}),
      attentionScale: (layers === LAYERS_OF_27B ? Math.floor(hiddenSize / heads) : headDim) ** -0.5,
      embeddingScale: Math.sqrt(hiddenSize),
    };
  },

  tensors(design) {
    const table = withoutVision(llama.tensors(design));
    // A norm multiplies by 1 + weight. llama.cpp's converter has added the 1.
    const norm = (folder: string, gguf: string, width = design.hiddenSize): TensorSpec => ({
      folder,
      gguf,
      shape: [width],
      folderShift: 1,
    });
    return {
      ...table,
      layer: {
        ...table.layer,
        attention_norm: norm('input_layernorm', 'attn_norm'),
        q_norm: norm('self_attn.q_norm', 'attn_q_norm', design.headDim),
        k_norm: norm('self_attn.k_norm', 'attn_k_norm', design.headDim),
        post_attention_norm: norm('post_attention_layernorm', 'post_attention_norm'),
        ffn_norm: norm('pre_feedforward_layernorm', 'ffn_norm'),
        post_ffn_norm: norm('post_feedforward_layernorm', 'post_ffw_norm'),
      },
      output: { ...table.output, final_norm: norm('model.norm', 'output_norm') },
    };
  },

  embed(blocks, weights, rows) {
    blocks.embed(weights.embedding, rows.residual);
    blocks.scaleEmbedding(rows.residual);
  },

  layer(blocks, weights, rows) {
    blocks.normResidual(weights.attention_norm, rows.hidden);
    blocks.projectQkv(rows.hidden, weights);
    blocks.normHeads(rows.query, rows.key, weights);
    blocks.rotate(rows.query, rows.key);
    blocks.attend(rows.query, rows.key, rows.value, rows.attended);
    blocks.linear(rows.attended, weights.o, rows.hidden);
    blocks.rmsNorm(rows.hidden, weights.post_attention_norm, rows.hidden);
    blocks.addToResidual('attention_residual', rows.hidden);

    blocks.normResidual(weights.ffn_norm, rows.hidden);
    blocks.projectGateAndUp(rows.hidden, weights);
    blocks.geglu(rows.gate, rows.up, rows.activated);
    blocks.linear(rows.activated, weights.w2, rows.hidden);
    blocks.rmsNorm(rows.hidden, weights.post_ffn_norm, rows.hidden);
    blocks.addToResidual('ffn_residual', rows.hidden);
  },
};
