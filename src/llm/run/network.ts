import type { Activations, Kernels, PackedMatrix, RopeTable, Tensor } from '../../index.js';
import type { ModelConfig } from '../config.js';
import { LAYER_GROUPS, weightName, type LayerGroup, type VectorGroup, type Weight } from '../weights.js';

export interface Linear {
  matrix: PackedMatrix;
  bias: Tensor | undefined;
  activations: Activations;
}

export interface Layer extends Record<LayerGroup, Linear> {
  attentionNorm: Tensor;
  ffnNorm: Tensor;
  qNorm: Tensor | undefined;
  kNorm: Tensor | undefined;
}

/** All that the sessions of one model share. */
export interface Network {
  nk: Kernels;
  config: ModelConfig;
  ropeTable: RopeTable;
  embedding: PackedMatrix;
  layers: Layer[];
  finalNorm: Tensor;
  head: Linear;
}

export function arrangeNetwork(
  base: Pick<Network, 'nk' | 'config' | 'ropeTable'>,
  weights: readonly Weight[],
  activations: Activations,
): Network {
  const handles = new Map(weights.map(({ name, handle }) => [name, handle]));
  const vector = (group: VectorGroup, layer?: number) => handles.get(weightName(group, layer)) as Tensor | undefined;
  const linear = (name: string, bias?: Tensor): Linear => {
    const matrix = handles.get(name) as PackedMatrix;
    return { matrix, bias, activations: matrix.bits === 32 ? 'f32' : activations };
  };
  const layerAt = (layer: number): Layer => ({
    ...(Object.fromEntries(
      LAYER_GROUPS.map((group) => [group, linear(weightName(group, layer), vector(`${group}_bias`, layer))]),
    ) as Record<LayerGroup, Linear>),
    attentionNorm: vector('attention_norm', layer)!,
    ffnNorm: vector('ffn_norm', layer)!,
    qNorm: vector('q_norm', layer),
    kNorm: vector('k_norm', layer),
  });
  return {
    ...base,
    embedding: handles.get('embedding') as PackedMatrix,
    layers: Array.from({ length: base.config.layers }, (_, layer) => layerAt(layer)),
    finalNorm: vector('final_norm')!,
    head: linear('lm_head'),
  };
}
