// SmolLM3: Llama with no RoPE in some layers, usually each fourth.
import { layersWhere } from '../config.js';
import { UnsupportedError } from '../load/fields.js';
import type { Family } from './family.js';
import { llama } from './llama.js';

const DEFAULTS = { num_key_value_heads: 4, max_position_embeddings: 32768, rope_theta: 2e6, tie_word_embeddings: true };
const INTERVAL = 4;

const isFlag = (value: unknown) => typeof value === 'boolean' || typeof value === 'number';

export const smollm3: Family = {
  ...llama,
  name: 'smollm3',
  modelTypes: ['smollm3'],
  ggufArchitectures: ['smollm3'],

  fromFolder(given) {
    const config = given.withDefaults(DEFAULTS);
    const design = llama.fromFolder(config);
    // Despite its name, the list holds 1 for a layer that has RoPE.
    const hasRope = config.list('no_rope_layers', { atLeast: design.layers }, 'flags', isFlag);
    const interval = config.size('no_rope_layer_interval', INTERVAL);
    const isUnrotated = (layer: number) => (hasRope ? !hasRope[layer] : (layer + 1) % interval === 0);
    return {
      ...design,
      ...config.typedWindows((layer) => Boolean(config.get('use_sliding_window')) && isUnrotated(layer)),
      unrotatedLayers: layersWhere(design.layers, isUnrotated),
    };
  },

  fromGguf(config) {
    const design = llama.fromGguf(config);
    const isUnrotated = (layer: number) => (layer + 1) % INTERVAL === 0;
    const hasRope = config.list('attention.rope_pattern', design.layers, 'flags', isFlag);
    if (hasRope?.some((flag, layer) => !flag !== isUnrotated(layer))) {
      throw new UnsupportedError(
        'attention.rope_pattern is not supported: llama.cpp leaves RoPE out of each fourth layer',
      );
    }
    return { ...design, unrotatedLayers: layersWhere(design.layers, isUnrotated) };
  },
};
