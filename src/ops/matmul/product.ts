// What the float and the integer routes of matmul share.
import { roundDown } from '../../common/multiples.js';
import type { Operand } from '../../runtime/operand.js';
import type { PackedLayout } from '../../runtime/packed-layout.js';
import type { Dialect } from '../qparams/op.js';
import { lanes } from '../shapes.js';

export type Activations = 'f32' | 'int8-block' | 'int8-row';

export interface MatmulShape {
  m: number;
  layout: PackedLayout;
  activations: Activations;
  dialect: Dialect;
  bias: boolean;
}

export interface MatmulOperands {
  x: Operand;
  /** The address of the matrix's header. */
  w: number;
  bias: Operand | undefined;
  out: Operand;
}

const TILE_ROWS = 2;

/** Whether the integer tiles save more than unpacking the weights for them costs. */
export const unpacks = ({ m }: MatmulShape): boolean => m >= 12;

/** Every panel of weights goes through a whole batch of activations, which must therefore stay in the L2 cache. */
const BATCH_BYTES = 640 * 1024;
const LEAST_BATCH = 32;
const LARGEST_BATCH = 256;

/** The rows of a batch: whole tiles, and about as many in each batch. */
export function batchRows(m: number, rowBytes: number): number {
  if (m <= LEAST_BATCH) return LEAST_BATCH;
  const most = roundDown(Math.min(LARGEST_BATCH, Math.max(LEAST_BATCH, Math.floor(BATCH_BYTES / rowBytes))), TILE_ROWS);
  return TILE_ROWS * Math.ceil(m / Math.ceil(m / most) / TILE_ROWS);
}

export const biasFlops = ({ m, layout, bias }: MatmulShape): number => (bias ? m * lanes(layout.rows) : 0);
