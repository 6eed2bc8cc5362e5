// Qwen3: Llama with a norm on each head of Q and K.
import type { Family } from './family.js';
import { llama } from './llama.js';
import { qwenDecoder } from './qwen2.js';

export const qwen3: Family = {
  ...llama,
  name: 'qwen3',
  modelTypes: ['qwen3'],
  ggufArchitectures: ['qwen3'],

  fromFolder: (config) => ({
    ...qwenDecoder(config.withDefaults({ head_dim: 128 })),
    biases: config.attentionBiases(),
  }),
  fromGguf: (config) => config.decoder(),

  tensors(design) {
    const table = llama.tensors(design);
    table.layer.q_norm = { folder: 'self_attn.q_norm', gguf: 'attn_q_norm', shape: [design.headDim] };
    table.layer.k_norm = { folder: 'self_attn.k_norm', gguf: 'attn_k_norm', shape: [design.headDim] };
    return table;
  },

  layer(blocks, weights, rows) {
    blocks.normResidual(weights.attention_norm, rows.hidden);
    blocks.projectQkv(rows.hidden, weights);
    blocks.normHeads(rows.query, rows.key, weights);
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
};
