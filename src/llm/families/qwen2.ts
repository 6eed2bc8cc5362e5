// Qwen2 and Qwen2.5: Llama with biases on Q, K and V, and a sliding window that a config can turn on for later layers.
import type { HubConfig } from '../load/hub-config.js';
import type { Family } from './family.js';
import { llama } from './llama.js';

const DEFAULTS = { max_position_embeddings: 32768, sliding_window: 4096 };

export function qwenDecoder(given: HubConfig) {
  const config = (given.get('use_sliding_window') ? given : given.with({ sliding_window: null })).withDefaults(
    DEFAULTS,
  );
  const firstSliding =
    config.get('sliding_window') === undefined ? Infinity : config.nonNegative('max_window_layers', 28);
  return { ...config.decoder(), ...config.typedWindows((layer) => layer >= firstSliding) };
}

export const qwen2: Family = {
  ...llama,
  name: 'qwen2',
  modelTypes: ['qwen2'],
  ggufArchitectures: ['qwen2'],

  fromFolder: (config) => ({ ...qwenDecoder(config), biases: ['q', 'k', 'v'] }),
  fromGguf: (config) => config.decoder(),
};
