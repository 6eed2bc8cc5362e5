// Llama 2 and 3, SmolLM2 and the many models of their shape. The other decoders are written as changes to this one.
import type { Family, TensorTable } from './family.js';

/** For a decoder that may have been saved inside a model that also sees. */
export const withoutVision = (table: TensorTable): TensorTable => ({
  ...table,
  rename: (name) => table.rename!(name.replace(/^(model\.)?language_model\./, '')),
  ignored: /^(model\.)?(vision_tower|multi_modal_projector)\./,
});

export const llama: Family = {
  name: 'llama',
  modelTypes: ['llama'],
  ggufArchitectures: ['llama'],

  fromFolder: (config) => ({
    ...config.decoder(),
    biases: [...config.attentionBiases(), ...config.feedForwardBiases()],
  }),

  // llama.cpp's converter reorders the rows of Q and K, so that RoPE turns neighbours.
  fromGguf: (config) => config.decoder({ interleaved: true }),

  tensors: ({ vocabSize, hiddenSize, feedForwardSize, heads, kvHeads, headDim }) => ({
    input: { embedding: { folder: 'model.embed_tokens', gguf: 'token_embd', shape: [vocabSize, hiddenSize] } },
    layerPrefix: 'model.layers',
    layer: {
      q: { folder: 'self_attn.q_proj', gguf: 'attn_q', shape: [heads * headDim, hiddenSize] },
      k: { folder: 'self_attn.k_proj', gguf: 'attn_k', shape: [kvHeads * headDim, hiddenSize] },
      v: { folder: 'self_attn.v_proj', gguf: 'attn_v', shape: [kvHeads * headDim, hiddenSize] },
      o: { folder: 'self_attn.o_proj', gguf: 'attn_output', shape: [hiddenSize, heads * headDim] },
      w1: { folder: 'mlp.gate_proj', gguf: 'ffn_gate', shape: [feedForwardSize, hiddenSize] },
      w2: { folder: 'mlp.down_proj', gguf: 'ffn_down', shape: [hiddenSize, feedForwardSize] },
      w3: { folder: 'mlp.up_proj', gguf: 'ffn_up', shape: [feedForwardSize, hiddenSize] },
      attention_norm: { folder: 'input_layernorm', gguf: 'attn_norm', shape: [hiddenSize] },
      ffn_norm: { folder: 'post_attention_layernorm', gguf: 'ffn_norm', shape: [hiddenSize] },
    },
    fused: [{ gguf: 'attn_qkv', optionalInGguf: true, parts: ['q', 'k', 'v'] }],
    output: {
      final_norm: { folder: 'model.norm', gguf: 'output_norm', shape: [hiddenSize] },
      lm_head: { folder: 'lm_head', gguf: 'output', shape: [vocabSize, hiddenSize] },
    },
    // A model that was saved without its head lacks the prefix.
    rename: (name) => name.replace(/^(?=(embed_tokens|layers|norm)\.)/, 'model.'),
  }),

  embed(blocks, weights, rows) {
    blocks.embed(weights.embedding, rows.residual);
  },

  layer(blocks, weights, rows) {
    blocks.normResidual(weights.attention_norm, rows.hidden);
    blocks.projectQkv(rows.hidden, weights);
    blocks.rotate(rows.query, rows.key);
    blocks.attend(rows.query, rows.key, rows.value, rows.attended);
    blocks.linear(rows.attended, weights.o, rows.hidden);
    blocks.addToResidual('attention_residual', rows.hidden);

    blocks.normResidual(weights.ffn_norm, rows.hidden);
    blocks.projectGateAndUp(rows.hidden, weights);
    blocks.swiglu(rows.gate, rows.up, rows.activated);
    blocks.linear(rows.activated, weights.w2, rows.hidden);
    blocks.addToResidual('ffn_residual', rows.hidden);
  },

  finish(blocks, weights, rows) {
    blocks.normResidual(weights.final_norm, rows.hidden);
    return rows.hidden;
  },
};
