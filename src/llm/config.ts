import type { RopeScaling } from '../index.js';
import type { LayerGroup } from './weights.js';

/** The network that a model's files describe, as its family reads them. */
export interface Design {
  layers: number;
  hiddenSize: number;
  feedForwardSize: number;
  heads: number;
  kvHeads: number;
  headDim: number;
  vocabSize: number;
  normEps: number;
  rope: { base: number; rotaryDim: number; interleaved: boolean; scaling?: RopeScaling };
  /** The matrices that must have a bias. */
  biases: LayerGroup[];
  tiedEmbeddings: boolean;
  /** The longest context that the model was made for. */
  maxContextLength: number;
  /** Where set, the context cannot be longer. */
  slidingWindow?: number;
  /** The layers that attend through that window. */
  slidingLayers?: number[];
}

/** What a model's files say of it. */
export interface Architecture extends Design {
  /** The family, as in 'llama'. */
  architecture: string;
  bosToken?: number;
  eosTokens: number[];
}

export interface ModelConfig extends Architecture {
  /** The tokens that a session holds. */
  contextLength: number;
  /** The most tokens in one pass through the model. */
  chunkLength: number;
}

/** How many of the latest keys a layer's queries see; undefined for all. */
export const windowOf = ({ slidingWindow, slidingLayers }: Design, layer: number): number | undefined =>
  slidingLayers?.includes(layer) ? slidingWindow : undefined;
