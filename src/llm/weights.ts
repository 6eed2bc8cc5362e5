import type { Kernels, PackedMatrix, Tensor } from '../core/index.js';

/** A layer's matrices. w1 is the feed-forward gate, w3 its up projection and w2 its down projection. */
export const LAYER_GROUPS = ['q', 'k', 'v', 'o', 'w1', 'w2', 'w3'] as const;
export const WEIGHT_GROUPS = ['embedding', ...LAYER_GROUPS, 'lm_head'] as const;

export type LayerGroup = (typeof LAYER_GROUPS)[number];
export type WeightGroup = (typeof WEIGHT_GROUPS)[number];
/** An encoder's learnt tables, whose rows are added to the embedding, or for distances to the attention scores. */
export type PlaceGroup = 'position_embedding' | 'type_embedding' | 'distance_embedding';
export type HeadGroup = 'pooler' | 'classifier';
export type NormGroup =
  | 'embedding_norm'
  | 'attention_norm'
  | 'ffn_norm'
  | 'q_norm'
  | 'k_norm'
  | 'post_attention_norm'
  | 'post_ffn_norm'
  | 'final_norm';
export type VectorGroup = NormGroup | `${LayerGroup | NormGroup | HeadGroup | 'lm_head'}_bias`;

export interface WeightInfo<Group = WeightGroup> {
  /** The group, with its layer where it has one: "embedding", "layers.3.q". The same in every file format. */
  name: string;
  group: Group;
  layer: number | undefined;
  rows: number;
  cols: number;
}

/** `handle` is the very object that the runner passes to the kernels. Tied weights share one. */
export type Weight = (WeightInfo & { handle: PackedMatrix }) | (WeightInfo<VectorGroup> & { handle: Tensor });

export const isMatrix = (weight: Weight): weight is WeightInfo & { handle: PackedMatrix } => 'rows' in weight.handle;

export const weightName = (group: WeightGroup | VectorGroup, layer?: number): string =>
  layer === undefined ? group : `layers.${layer}.${group}`;

const SLAB_ROWS = 256;

/** A matrix's values as floats, some rows at a time. */
export function* slabsOf(nk: Kernels, matrix: PackedMatrix): Generator<Float32Array, undefined> {
  for (let first = 0; first < matrix.rows; first += SLAB_ROWS) {
    const length = Math.min(SLAB_ROWS, matrix.rows - first);
    yield nk.gather(
      matrix,
      Int32Array.from({ length }, (_, row) => first + row),
    );
  }
}
