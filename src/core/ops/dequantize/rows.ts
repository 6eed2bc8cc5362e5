// Calls and counts the kernel of assembly/weights/dequantize.ts, which dequantizeBlocks and gather share.
import { Kernel, PANEL, rowReadingRecord } from '../../../generated/kernels.js';
import type { Operand } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Placed } from '../../weights/format.js';
import type { PackedLayout } from '../../weights/layout.js';
import { recordOf } from '../../weights/matrix.js';
import { hasOffsets, scalesWork } from '../../weights/work.js';
import type { Work } from '../route.js';
import { lanes, slabOf } from '../shapes.js';

export const logicalOps = (count: number, layout: PackedLayout) => ({
  core: layout.format.type ? 0 : count * layout.cols * (hasOffsets(layout) ? 3 : 2),
});

/** For `count` rows, which take the scales of `panels` whole panels. */
export function rowsWork(count: number, panels: number, layout: PackedLayout): Work {
  const { cols, blocks } = layout;
  const { type, zeroPoints, groupIndex } = layout.format;
  if (type) return { dequant: type === 'f16' ? count * lanes(cols) : 0 };
  const values = groupIndex ? cols * (hasOffsets(layout) ? 3 : 2) : lanes(cols) * 3;
  const fractions = zeroPoints !== 'float' ? 0 : groupIndex ? cols : blocks;
  const { flops, intOps } = scalesWork(layout);
  return { dequant: count * (values + fractions) + panels * PANEL * flops, intOps: panels * PANEL * intOps };
}

/** A weight takes about as long as this many multiply-adds. */
const COST = 8;

/** Writes the rows that the i32 array at `indices` names, or with 0 the first `rows` rows. */
export function dequantizeRows(runtime: Runtime, matrix: Placed, rows: number, indices: number, out: Operand): void {
  const w = recordOf(matrix);
  const { cols } = matrix.layout;
  const unit = indices ? 1 : PANEL;
  const scratchBytes = runtime.kernels.dequantizeScratchBytes(w);
  runtime.inSlabs(rows, out.outside ? slabOf(cols * 4, unit) : rows, (first, count) => {
    const job = rowReadingRecord({ w, indices, first, count, out: runtime.write(out.rows(rows, first, count)) });
    runtime.share(Kernel.dequantizeRows, job, Math.ceil(count / unit), COST * unit * cols, scratchBytes);
  });
}
