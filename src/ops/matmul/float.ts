// Calls and counts the kernels of assembly/matmul/float.ts.
import { DENSE, LINE, type PackedLayout, PANEL } from '../../runtime/packed-layout.js';
import type { Runtime } from '../../runtime/runtime.js';
import { batchRows, biasFlops, type MatmulOperands, type MatmulShape } from './product.js';
import type { Work } from '../route.js';

const RUN = 256;
/** A float multiply-add takes about as long as this many integer ones, and so does expanding a weight. */
const COST = 3;

export function multiplyFloats(
  runtime: Runtime,
  { m, layout }: MatmulShape,
  { x, w, bias, out }: MatmulOperands,
): void {
  const { cols, panels } = layout;
  const terms = runtime.read(bias);
  runtime.inSlabs(m, batchRows(m, cols * 4), (first, count) => {
    const job = [w, count, runtime.read(x.rows(m, first, count)), terms, runtime.write(out.rows(m, first, count))];
    runtime.share('matmulFloat', job, panels, COST * (count + 1) * PANEL * cols, (RUN + count) * LINE);
  });
}

export function multiplyFloatRow(runtime: Runtime, { layout }: MatmulShape, { x, w, bias, out }: MatmulOperands): void {
  const job = [w, 1, runtime.read(x), runtime.read(bias), runtime.write(out)];
  runtime.share('matmulFloatRow', job, layout.panels, 2 * COST * PANEL * layout.cols, LINE);
}

const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));

/** Turning one row of weights into floats. */
function expansionFlops({ cols, bits, blockSize, blocks, zeroPoints, offsets, groupIndex }: PackedLayout): number {
  if (bits === DENSE) return 0;
  // A float zero point is put together again wherever a run or a block starts.
  const starts =
    blocks + Math.ceil(cols / RUN) - Math.ceil(cols / ((RUN * blockSize) / greatestDivisor(RUN, blockSize)));
  return cols * (offsets ? 3 : 2) + (zeroPoints !== 'float' ? 0 : groupIndex ? cols : starts);
}

export function floatWork(shape: MatmulShape): Work {
  const { m, layout } = shape;
  const { cols } = layout;
  const paddedRows = layout.panels * PANEL;
  return {
    core: m * paddedRows * (2 * cols + Math.ceil(cols / RUN)),
    bias: biasFlops(shape),
    dequant: Math.ceil(m / batchRows(m, cols * 4)) * paddedRows * expansionFlops(layout),
  };
}
