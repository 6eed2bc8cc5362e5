import type { LayerGroup } from '../weights.js';

/** What a file format calls each weight, less the final ".weight" or ".bias". */
export interface TensorNames {
  model: Record<'embedding' | 'final_norm' | 'lm_head', string>;
  layerPrefix: string;
  layer: Record<LayerGroup | 'attention_norm' | 'ffn_norm' | 'q_norm' | 'k_norm', string>;
}

export const HUB_NAMES: TensorNames = {
  model: { embedding: 'model.embed_tokens', final_norm: 'model.norm', lm_head: 'lm_head' },
  layerPrefix: 'model.layers',
  layer: {
    attention_norm: 'input_layernorm',
    q: 'self_attn.q_proj',
    k: 'self_attn.k_proj',
    v: 'self_attn.v_proj',
    o: 'self_attn.o_proj',
    q_norm: 'self_attn.q_norm',
    k_norm: 'self_attn.k_norm',
    ffn_norm: 'post_attention_layernorm',
    w1: 'mlp.gate_proj',
    w2: 'mlp.down_proj',
    w3: 'mlp.up_proj',
  },
};

export const GGUF_NAMES: TensorNames = {
  model: { embedding: 'token_embd', final_norm: 'output_norm', lm_head: 'output' },
  layerPrefix: 'blk',
  layer: {
    attention_norm: 'attn_norm',
    q: 'attn_q',
    k: 'attn_k',
    v: 'attn_v',
    o: 'attn_output',
    q_norm: 'attn_q_norm',
    k_norm: 'attn_k_norm',
    ffn_norm: 'ffn_norm',
    w1: 'ffn_gate',
    w2: 'ffn_down',
    w3: 'ffn_up',
  },
};

/** How GGUF stores llama3 RoPE scaling. */
export const ROPE_DIVISORS = 'rope_freqs.weight';
