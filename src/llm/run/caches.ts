import { type Kernels, type KvCache, kvCacheByteLength, type KvCacheOptions } from '../../core/index.js';
import { type ModelConfig, windowOf } from '../config.js';
import type { Resources } from '../resources.js';

/** A layer with a window holds what the first row of a chunk sees, and the rest of that chunk. */
function optionsByLayer(config: ModelConfig): KvCacheOptions[] {
  const { layers, kvHeads, headDim, contextLength, chunkLength, cacheBits } = config;
  return Array.from({ length: layers }, (_, layer) => {
    const capacity = Math.min((windowOf(config, layer) ?? Infinity) + chunkLength - 1, contextLength);
    return { kvHeads, headDim, capacity, bits: cacheBits, sliding: capacity < contextLength };
  });
}

export const cacheByteLength = (config: ModelConfig): number =>
  optionsByLayer(config).reduce((sum, options) => sum + kvCacheByteLength(options), 0);

/** One for each layer. */
export const makeCaches = (nk: Kernels, config: ModelConfig, resources: Resources): KvCache[] =>
  optionsByLayer(config).map((options) => resources.add(nk.kvCache(options)));
