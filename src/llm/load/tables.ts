// The resident constants that follow from a model's config, and are no weights.
import type { Kernels, RopeTable, Tensor } from '../../core/index.js';
import { type ModelConfig, NO_ROPE, type Rope } from '../config.js';
import type { Resources } from '../resources.js';

export interface Tables {
  ropeTable?: RopeTable;
  /** These follow `config.slidingRope`, `config.longRope` and `config.embeddingScale`. */
  slidingRopeTable?: RopeTable;
  longRopeTable?: RopeTable;
  embeddingScale?: Tensor;
}

const reachableLongRope = ({ longRope, contextLength }: ModelConfig): Rope | undefined =>
  longRope && contextLength > longRope.after ? longRope : undefined;

export function tablesByteLength(config: ModelConfig): number {
  const ropes = [config.rope, config.slidingRope, reachableLongRope(config)];
  const angles = ropes.reduce((sum, rope) => sum + config.contextLength * (rope?.rotaryDim ?? 0), 0);
  return 4 * (angles + (config.embeddingScale ? 1 : 0));
}

export function makeTables(nk: Kernels, config: ModelConfig, resources: Resources): Tables {
  function tableOf({ base, rotaryDim, scaling, gain = 1 }: Rope): RopeTable {
    const table = resources.add(nk.ropeTable({ rotaryDim, length: config.contextLength, base, scaling }));
    if (gain !== 1) for (const part of [table.cos, table.sin]) part.set(part.data.map((value) => value * gain));
    return table;
  }
  const { rope, slidingRope, embeddingScale } = config;
  const longRope = reachableLongRope(config);
  return {
    ropeTable: rope === NO_ROPE ? undefined : tableOf(rope),
    slidingRopeTable: slidingRope && tableOf(slidingRope),
    longRopeTable: longRope && tableOf(longRope),
    embeddingScale: embeddingScale ? resources.add(nk.tensor(Float32Array.of(embeddingScale))) : undefined,
  };
}
