// Where the columns of weights with a groupIndex are stored: see assembly/weights/groups.ts.
import { Kernel, PANEL, sortingRecord } from '../../generated/kernels.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Placed } from './format.js';
import { PackedLayout } from './layout.js';
import { PACKING_COST } from './packing.js';

export interface Grouping {
  /** The place and the block of each column, and then the group of each block. */
  table: Uint32Array;
  /** Set only where the groups are uneven. */
  storedCols: number | undefined;
}

/** A group's columns keep their order. Every index is that of a block. */
export function groupingOf(groupIndex: ArrayLike<number>, cols: number, blockSize: number): Grouping {
  const sizes = new Array<number>(Math.ceil(cols / blockSize)).fill(0);
  for (let column = 0; column < cols; column++) sizes[groupIndex[column]]++;
  const groupOfBlock: number[] = [];
  const nextPlaces = sizes.map((size, group) => {
    const first = groupOfBlock.length * blockSize;
    for (let taken = 0; taken < size; taken += blockSize) groupOfBlock.push(group);
    return first;
  });
  const table = new Uint32Array(2 * cols + groupOfBlock.length);
  let end = 0;
  for (let column = 0; column < cols; column++) {
    const place = nextPlaces[groupIndex[column]]++;
    table[2 * column] = place;
    table[2 * column + 1] = Math.floor(place / blockSize);
    end = Math.max(end, place + 1);
  }
  table.set(groupOfBlock, 2 * cols);
  return { table, storedCols: end > cols ? end : undefined };
}

/** Has `pack` fill a scratch matrix with `count` rows in their own order, and sorts that into the target's panels from `panel` on. */
export function packSorted(
  runtime: Runtime,
  count: number,
  target: Placed,
  panel: number,
  pack: (to: Placed) => void,
): void {
  const { cols, format, places } = target.layout;
  const layout = new PackedLayout(count, cols, { ...format, groupIndex: false, storedCols: undefined });
  const start = runtime.scratch(layout.byteLength);
  pack({ layout, start });
  const job = sortingRecord({
    from: runtime.place(layout.recordAt(start)),
    to: target.start + places.record,
    firstPanel: panel,
  });
  runtime.share(Kernel.sortByGroup, job, layout.panels, PACKING_COST * PANEL * cols);
}
