// What the float and the integer routes of matmul share.
import { roundDown } from '../../../common/multiples.js';
import type { Operand } from '../../runtime/operand.js';
import type { PackedLayout } from '../../weights/layout.js';
import type { Dialect } from '../qparams/op.js';
import { lanes } from '../shapes.js';

export type Activations = 'f32' | 'int8-block' | 'int8-row';

export interface MatmulShape {
  m: number;
  layout: PackedLayout;
  activations: Activations;
  dialect: Dialect;
  perTensor?: boolean;
  bias: boolean;
  /** In `matmulEach`, the matrix whose route all take. */
  leader?: PackedLayout;
}

/** One matrix that x is multiplied by, and where the result goes. */
export interface Target {
  shape: MatmulShape;
  /** The address of the matrix's record. */
  w: number;
  bias: Operand | undefined;
  out: Operand;
}

/** Every panel of weights goes through a whole batch of activations, which must therefore stay in the L2 cache. */
const BATCH_BYTES = 640 * 1024;
const LEAST_BATCH = 32;
const LARGEST_BATCH = 256;
const TALLEST_TILE = 4;

/** The rows of a batch: whole tiles, and about as many in each batch. */
export function batchRows(m: number, rowBytes: number): number {
  if (m <= LEAST_BATCH) return LEAST_BATCH;
  const most = roundDown(
    Math.min(LARGEST_BATCH, Math.max(LEAST_BATCH, Math.floor(BATCH_BYTES / rowBytes))),
    TALLEST_TILE,
  );
  return TALLEST_TILE * Math.ceil(m / Math.ceil(m / most) / TALLEST_TILE);
}

export const biasFlops = ({ m, layout, bias }: MatmulShape): number => (bias ? m * lanes(layout.rows) : 0);
