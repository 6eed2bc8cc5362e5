import { checkInteger } from '../../common/arguments.js';
import { roundDown, roundUp } from '../../common/multiples.js';
import { STRETCH } from '../../generated/kernels.js';

export interface RowsShape {
  rows: number;
  cols: number;
}

export const checkRowsShape = ({ rows, cols }: RowsShape): RowsShape => ({
  rows: checkInteger('rows', rows, 0),
  cols: checkInteger('cols', cols, 1),
});

/** The lanes that the vectors over `count` floats have. */
export const lanes = (count: number): number => roundUp(count, 4);

/** Small enough to stay in the L2 cache between its copy and its kernel. */
const SLAB_BYTES = 2 ** 18;

/** How many items go through wasm memory at once: a multiple of `step`. */
export const slabOf = (itemBytes: number, step = 1): number =>
  Math.max(step, roundDown(Math.floor(SLAB_BYTES / itemBytes), step));

/** The units of work of a kernel that goes element by element. */
export const stretchesOf = (length: number): number => Math.ceil(length / STRETCH);
