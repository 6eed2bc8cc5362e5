// Mistral and Ministral: Llama with a sliding window. llama.cpp's converter drops the window, and writes them as Llama.
import type { Family } from './family.js';
import { llama } from './llama.js';

const DEFAULTS = { num_key_value_heads: 8, max_position_embeddings: 131072, sliding_window: 4096 };

export const mistral: Family = {
  ...llama,
  name: 'mistral',
  modelTypes: ['mistral', 'ministral'],
  ggufArchitectures: [],

  fromFolder(given) {
    const config = given.withDefaults(DEFAULTS);
    return { ...config.decoder(), ...config.typedWindows(() => true) };
  },
};
