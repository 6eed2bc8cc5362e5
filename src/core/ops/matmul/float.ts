// Calls and counts the kernels of assembly/matmul/float.ts.
import { FLOAT_RUN, Kernel, PANEL, productRecord } from '../../../generated/kernels.js';
import type { Operand } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import { expansionWork } from '../../weights/work.js';
import type { Work } from '../route.js';
import { batchRows, biasFlops, type MatmulShape, type Target } from './product.js';

/** A float multiply-add takes about as long as this many integer ones, and so does expanding a weight. */
const COST = 3;

/** Whether the weights are multiplied as they are expanded, and never stored as floats. */
export const isFused = ({ m, layout }: MatmulShape): boolean => m === 1 && !layout.format.groupIndex;

export function multiplyFloats(runtime: Runtime, input: Operand, { shape, w, bias: terms, out: result }: Target): void {
  const { cols, panels, blocks } = shape.layout;
  const tileRows = runtime.forms.floatTileRows;
  const bias = runtime.read(terms);
  runtime.inSlabs(shape.m, batchRows(shape.m, cols * 4), (first, m) => {
    const [x, out] = [runtime.read(input.rows(shape.m, first, m)), runtime.write(result.rows(shape.m, first, m))];
    const job = productRecord({ w, m, x, bias, out, tileRows });
    const scratchBytes = runtime.kernels.floatScratchBytes(m, blocks);
    runtime.share(
      isFused(shape) ? Kernel.matmulFloatRow : Kernel.matmulFloat,
      job,
      panels,
      COST * (m + 1) * PANEL * cols,
      scratchBytes,
    );
  });
}

export function floatWork(shape: MatmulShape): Work {
  const { m, layout } = shape;
  const { cols } = layout;
  const paddedRows = layout.panels * PANEL;
  const expansions = Math.ceil(m / batchRows(m, cols * 4)) * paddedRows;
  const { flops, intOps } = expansionWork(layout);
  return {
    core: m * paddedRows * (2 * cols + Math.ceil(cols / FLOAT_RUN)),
    bias: biasFlops(shape),
    dequant: expansions * flops,
    intOps: expansions * intOps,
  };
}
