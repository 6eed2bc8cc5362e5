import type { Design } from '../config.js';
import type { GgufConfig } from '../load/gguf-config.js';
import type { HubConfig } from '../load/hub-config.js';
import type { Blocks } from '../run/blocks.js';
import type { LayerWeights, OuterWeights } from '../run/network.js';
import type { Scratch } from '../run/scratch.js';
import type { HeadGroup, LayerGroup, NormGroup, PlaceGroup, WeightGroup } from '../weights.js';

/** Where files keep one weight. The names lack the final ".weight" or ".bias". */
export interface TensorSpec {
  folder: string;
  gguf: string;
  /** [rows, cols] of a matrix, or [cols] of a norm. */
  shape: number[];
  /** It always has a bias. A matrix also has one where `Design.biases` names it, or where a GGUF file holds one. */
  bias?: boolean;
  /** To add to each value of a norm from a folder. */
  folderShift?: number;
}

/** A layer's tensor that holds several matrices, one under another. */
export interface FusedSpec {
  folder?: string;
  gguf: string;
  /** A GGUF file may store the parts by themselves instead. */
  optionalInGguf?: boolean;
  parts: LayerGroup[];
}

export type TensorSpecs = Partial<Record<WeightGroup | PlaceGroup | HeadGroup | NormGroup, TensorSpec>>;

export interface TensorTable {
  /** Before the first layer. */
  input: TensorSpecs;
  /** In each layer, where a name follows the prefix and the layer's number. GGUF's prefix is always "blk". */
  layer: TensorSpecs;
  layerPrefix: string;
  fused?: FusedSpec[];
  /** After the last layer. */
  output: TensorSpecs;
  /** From a folder's name for a tensor to this table's. */
  rename?: (name: string) => string;
  /** Tensors that a file may hold, and that are not needed. */
  ignored?: RegExp;
}

/**
 * All that is particular to one kind of model. The forward pass comes in three parts, so that the runner can yield to
 * the event loop between layers. Each part hands the next only the residual stream.
 */
export interface Family {
  /** Becomes `config.architecture`. */
  name: string;
  /** The values of `model_type` in config.json that mean this family. */
  modelTypes: string[];
  /** The values of `general.architecture` in a GGUF file that do. */
  ggufArchitectures: string[];
  fromFolder(config: HubConfig): Design;
  fromGguf(config: GgufConfig): Design;
  tensors(design: Design): TensorTable;

  /** From token ids to the residual stream. */
  embed(blocks: Blocks, weights: OuterWeights, rows: Scratch): void;
  layer(blocks: Blocks, weights: LayerWeights, rows: Scratch): void;
  /** From the residual stream to the rows that the head turns into logits, or an embedder pools. */
  finish(blocks: Blocks, weights: OuterWeights, rows: Scratch): Scratch['hidden'];
}
