import type { Family } from './family.js';
import { llama } from './llama.js';
import { qwen2 } from './qwen2.js';
import { qwen3 } from './qwen3.js';

/** The families that `loadModel` runs. */
export const DECODERS: readonly Family[] = [llama, qwen2, qwen3];
