import type { Activations, Kernels, PackedMatrix, Tensor } from '../../core/index.js';
import type { ModelConfig } from '../config.js';
import type { Family } from '../families/family.js';
import type { Tables } from '../load/tables.js';
import {
  isMatrix,
  type HeadGroup,
  type LayerGroup,
  type NormGroup,
  type PlaceGroup,
  type Weight,
  type WeightGroup,
} from '../weights.js';
import type { Watcher } from './steps.js';

export interface Linear {
  /** Its group. */
  name: string;
  matrix: PackedMatrix;
  bias: Tensor | undefined;
  activations: Activations;
}

export interface Norm {
  /** Its group. */
  name: string;
  gain: Tensor;
  bias: Tensor | undefined;
}

/** By group. Only those in the family's table of tensors are there. */
export type LayerWeights = Record<LayerGroup, Linear> & Record<NormGroup, Norm>;
export type OuterWeights = Record<Exclude<WeightGroup, LayerGroup> | PlaceGroup | HeadGroup, Linear> &
  Record<NormGroup, Norm>;

/** All that the sessions of one model share. */
export interface Network extends Tables {
  nk: Kernels;
  /** The file or folder, for messages. */
  label: string;
  family: Family;
  config: ModelConfig;
  weights: readonly Weight[];
  /** The weights before the first layer and after the last. */
  outer: OuterWeights;
  layers: LayerWeights[];
  /** Set in the copy that a watched session holds. */
  watcher?: Watcher;
}

export function arrangeNetwork(base: Omit<Network, 'outer' | 'layers'>, activations: Activations): Network {
  const { weights } = base;
  const handles = new Map(weights.map(({ name, handle }) => [name, handle]));
  const byGroup = (): Record<string, Linear | Norm> => ({});
  const [outer, layers] = [byGroup(), Array.from({ length: base.config.layers }, byGroup)];
  for (const weight of weights.filter(({ group }) => !group.endsWith('_bias'))) {
    const { group: name, layer } = weight;
    const bias = handles.get(`${weight.name}_bias`) as Tensor | undefined;
    (layer === undefined ? outer : layers[layer])[name] = isMatrix(weight)
      ? { name, matrix: weight.handle, bias, activations: weight.handle.type ? 'f32' : activations }
      : { name, gain: weight.handle, bias };
  }
  return { ...base, outer: outer as OuterWeights, layers: layers as LayerWeights[] };
}
