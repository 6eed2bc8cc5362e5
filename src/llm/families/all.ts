import { bert } from './bert.js';
import type { Family } from './family.js';
import { gemma3 } from './gemma3.js';
import { llama } from './llama.js';
import { mistral } from './mistral.js';
import { phi3 } from './phi3.js';
import { qwen2 } from './qwen2.js';
import { qwen3 } from './qwen3.js';
import { smollm3 } from './smollm3.js';

/** The families that `loadModel` runs. */
export const DECODERS: readonly Family[] = [gemma3, llama, mistral, phi3, qwen2, qwen3, smollm3];

/** `loadEmbedder` runs these, and the decoders too. */
export const ENCODERS: readonly Family[] = [bert];
