import { bert } from './bert.js';
import type { Family } from './family.js';
import { gemma3 } from './gemma3.js';
import { llama } from './llama.js';
import { ministral3 } from './ministral3.js';
import { mistral } from './mistral.js';
import { mpnet } from './mpnet.js';
import { phi3 } from './phi3.js';
import { qwen2 } from './qwen2.js';
import { qwen3 } from './qwen3.js';
import { roberta } from './roberta.js';
import { smollm3 } from './smollm3.js';

/** The families that `loadModel` runs. */
export const DECODERS: readonly Family[] = [gemma3, llama, ministral3, mistral, phi3, qwen2, qwen3, smollm3];

/** `loadEmbedder` and `loadReranker` run these, and the former the decoders too. */
export const ENCODERS: readonly Family[] = [bert, mpnet, roberta];
