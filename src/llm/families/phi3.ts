// Phi-3, Phi-3.5 and Phi-4-mini: Llama with fused projections, a RoPE that may turn only part of a head, and longrope.
import { ropeTypeOf } from '../load/hub-rope.js';
import type { Family } from './family.js';
import { llama } from './llama.js';

const DEFAULTS = { max_position_embeddings: 4096, original_max_position_embeddings: 4096, rms_norm_eps: 1e-5 };
/** What the first checkpoints called longrope. */
const LONGROPE_NAMES: unknown[] = ['su', 'yarn'];

export const phi3: Family = {
  ...llama,
  name: 'phi3',
  modelTypes: ['phi3'],
  ggufArchitectures: ['phi3'],

  fromFolder(given) {
    let config = given.withDefaults(DEFAULTS);
    if (LONGROPE_NAMES.includes(ropeTypeOf(config.ropeParameters()))) {
      const rope = config.object('rope_scaling') ?? config.object('rope_parameters');
      config = config.with({ rope_scaling: { ...rope, rope_type: 'longrope' } });
    }
    return { ...config.decoder({ partialRope: true }), ...config.windows(() => true) };
  },

  // The file has the window too, but llama.cpp does not use it.
  fromGguf: (config) => config.decoder({ partialRope: true }),

  tensors: (design) => ({
    ...llama.tensors(design),
    fused: [
      { folder: 'self_attn.qkv_proj', gguf: 'attn_qkv', optionalInGguf: true, parts: ['q', 'k', 'v'] },
      { folder: 'mlp.gate_up_proj', gguf: 'ffn_up', parts: ['w1', 'w3'] },
    ],
  }),
};
