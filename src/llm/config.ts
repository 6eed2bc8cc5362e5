import type { CacheBits, RopeScaling } from '../core/index.js';
import type { HeadGroup, LayerGroup } from './weights.js';

export interface Rope {
  base: number;
  rotaryDim: number;
  interleaved: boolean;
  scaling?: RopeScaling;
  /** Multiplies cos and sin, on top of what the scaling does. */
  gain?: number;
  /** From position `after` on, the base grows with each position, as in transformers' dynamic NTK scaling. */
  dynamic?: { factor: number; after: number };
}

/** For a family that learns its positions instead. */
export const NO_ROPE: Rope = { base: 0, rotaryDim: 0, interleaved: false };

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
  rope: Rope;
  /** Takes the place of `rope` in the sliding layers. */
  slidingRope?: Rope;
  /** Takes the place of `rope`, for every token, in a sequence of more than `after` tokens. */
  longRope?: Rope & { after: number };
  /** A GGUF file's longrope instead has its long factors from the first token on, in any longer context than this. */
  originalContextLength?: number;
  /** The layers that have no RoPE. */
  unrotatedLayers?: number[];
  /** Multiplies the attention scores; 1 / √headDim by default. */
  attentionScale?: number;
  /** Multiplies the query at a position p by 1 + beta · ln(1 + ⌊p / every⌋). */
  queryScaling?: { beta: number; every: number };
  /** Multiplies the embedding. */
  embeddingScale?: number;
  /** Each token attends to the whole text, and not only to what came before. */
  isEncoder?: boolean;
  /** The rows of an encoder's table of token types. */
  tokenTypes?: number;
  /** Where it is set, positions count from one past it, and this token has its own id as its position. */
  paddingToken?: number;
  /** What is loaded of an encoder's head. A classifier follows a pooler. */
  head?: HeadGroup;
  /** The matrices to which a folder's config gives a bias. */
  biases: LayerGroup[];
  tiedEmbeddings: boolean;
  /** The longest context that the model was made for. */
  maxContextLength: number;
  /** How many of the latest keys a query sees, its own included, in `slidingLayers`. An encoder's sees as far ahead. */
  slidingWindow?: number;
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
  /** The width of a session's keys and values. */
  cacheBits: CacheBits;
}

/** How many of the latest keys a layer's queries see; undefined for all. */
export const windowOf = ({ slidingWindow, slidingLayers }: Design, layer: number): number | undefined =>
  slidingLayers?.includes(layer) ? slidingWindow : undefined;

export const usesLongRope = ({ longRope }: Design, tokens: number): boolean => !!longRope && tokens > longRope.after;

export const layersWhere = (layers: number, holds: (layer: number) => boolean): number[] =>
  Array.from({ length: layers }, (_, layer) => layer).filter(holds);
