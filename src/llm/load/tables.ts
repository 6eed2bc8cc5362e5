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
  /** `ropeTable` times `config.queryScaling`, which so costs a pass nothing. */
  queryRopeTable?: RopeTable;
}

const reachableLongRope = ({ longRope, contextLength }: ModelConfig): Rope | undefined =>
  longRope && contextLength > longRope.after ? longRope : undefined;

const reachesQueryScaling = ({ queryScaling, contextLength }: ModelConfig): boolean =>
  contextLength > (queryScaling?.every ?? Infinity);

/**
 * transformers takes the base from the length of the sequence so far, so its results depend on how tokens are fed. Each
 * position has the base that it gets there when it is fed by itself, as a generated token is.
 */
function applyDynamicBase(nk: Kernels, table: RopeTable, { base, rotaryDim, dynamic }: Rope): void {
  if (!dynamic) return;
  const { factor, after } = dynamic;
  const pairs = rotaryDim / 2;
  for (let position = after; position < table.length; position++) {
    const growth = ((factor * (position + 1)) / after - (factor - 1)) ** (rotaryDim / (rotaryDim - 2));
    // At this speed, position 1 has the angles that are wanted.
    const scaling = { type: 'linear', factor: 1 / position } as const;
    const rows = nk.ropeTable({ rotaryDim, length: 2, base: base * growth, scaling });
    for (const part of ['cos', 'sin'] as const) table[part].data.set(rows[part].data.subarray(pairs), position * pairs);
    rows.dispose();
  }
}

function scaledForQueries(table: RopeTable, { beta, every }: NonNullable<ModelConfig['queryScaling']>): RopeTable {
  const perStep = (every * table.rotaryDim) / 2;
  for (const { data } of [table.cos, table.sin]) {
    for (let i = perStep; i < data.length; i++) data[i] *= 1 + beta * Math.log(1 + Math.floor(i / perStep));
  }
  return table;
}

export function tablesByteLength(config: ModelConfig): number {
  const ropes = [config.rope, config.slidingRope, reachableLongRope(config)];
  if (reachesQueryScaling(config)) ropes.push(config.rope);
  const angles = ropes.reduce((sum, rope) => sum + config.contextLength * (rope?.rotaryDim ?? 0), 0);
  return 4 * (angles + (config.embeddingScale ? 1 : 0));
}

export function makeTables(nk: Kernels, config: ModelConfig, resources: Resources): Tables {
  function tableOf(rope: Rope): RopeTable {
    const { base, rotaryDim, scaling, gain = 1 } = rope;
    const table = resources.add(nk.ropeTable({ rotaryDim, length: config.contextLength, base, scaling }));
    applyDynamicBase(nk, table, rope);
    if (gain !== 1) for (const part of [table.cos, table.sin]) part.set(part.data.map((value) => value * gain));
    return table;
  }
  const { rope, slidingRope, embeddingScale } = config;
  const longRope = reachableLongRope(config);
  return {
    ropeTable: rope === NO_ROPE ? undefined : tableOf(rope),
    slidingRopeTable: slidingRope && tableOf(slidingRope),
    longRopeTable: longRope && tableOf(longRope),
    queryRopeTable: reachesQueryScaling(config) ? scaledForQueries(tableOf(rope), config.queryScaling!) : undefined,
    embeddingScale: embeddingScale ? resources.add(nk.tensor(Float32Array.of(embeddingScale))) : undefined,
  };
}
