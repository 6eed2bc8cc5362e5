// Qwen2 and Qwen2.5: Llama with biases on Q, K and V.
import type { Family } from './family.js';
import { llama } from './llama.js';

export const qwen2: Family = {
  ...llama,
  name: 'qwen2',
  modelTypes: ['qwen2'],
  ggufArchitectures: ['qwen2'],

  fromFolder: (config) => ({ ...config.decoder(), biases: ['q', 'k', 'v'] }),
  fromGguf: (config) => ({ ...config.decoder(), biases: ['q', 'k', 'v'] }),
};
