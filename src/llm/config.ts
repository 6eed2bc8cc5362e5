import type { RopeScaling } from '../index.js';

export const ARCHITECTURES = ['llama', 'qwen2', 'qwen3'] as const;

/** What a model's files say of it. */
export interface Architecture {
  architecture: (typeof ARCHITECTURES)[number];
  layers: number;
  hiddenSize: number;
  feedForwardSize: number;
  heads: number;
  kvHeads: number;
  headDim: number;
  vocabSize: number;
  normEps: number;
  rope: { base: number; rotaryDim: number; interleaved: boolean; scaling?: RopeScaling };
  tiedEmbeddings: boolean;
  /** The longest context that the model was made for. */
  maxContextLength: number;
  /** Where set, the context cannot be longer. */
  slidingWindow?: number;
  bosToken?: number;
  eosTokens: number[];
}

export interface ModelConfig extends Architecture {
  /** The tokens that a session holds. */
  contextLength: number;
  /** The most tokens in one pass through the model. */
  chunkLength: number;
}
