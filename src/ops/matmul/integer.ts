// Calls and counts the kernels of assembly/matmul/activations.ts and integer.ts.
import { roundUp } from '../../common/multiples.js';
import { BYTE16, type DotForm, WIDE } from '../../runtime/exports.js';
import { LINE, type PackedLayout, PANEL, UNIT } from '../../runtime/packed-layout.js';
import type { Runtime } from '../../runtime/runtime.js';
import { batchRows, biasFlops, type MatmulOperands, type MatmulShape, unpacks } from './product.js';
import { DIALECT_FLOPS, DIALECT_CODES } from '../qparams/op.js';
import type { Work } from '../route.js';

const HEADER_BYTES = 16;
/** Unpacked weights share the L1 cache with the activations that pass by them. */
const RUN_BYTES = 18 * 1024;
const SHORT = 3;
const SHORT_COLUMNS = 32;

/** The byte forms need codes of at most 7 bits, and activations with no zero point taken out. */
function formOf({ layout, activations }: MatmulShape, best: DotForm): DotForm | typeof SHORT {
  if (layout.bits === 8 || activations === 'int8-row') return WIDE;
  return best === BYTE16 && layout.blockSize === SHORT_COLUMNS ? SHORT : best;
}

const paddedColumns = (cols: number, form: number): number => roundUp(cols, form === SHORT ? SHORT_COLUMNS : UNIT);

const codeBytes = (form: number): number => (form === WIDE ? 2 : 1);

const preparedRowBytes = ({ cols, blocks }: PackedLayout, form: number): number =>
  blocks * HEADER_BYTES + paddedColumns(cols, form) * codeBytes(form);

export function multiplyIntegers(runtime: Runtime, shape: MatmulShape, { x, w, bias, out }: MatmulOperands): void {
  const { m, layout } = shape;
  const { cols, blocks, blockSize, panels } = layout;
  const { kernels } = runtime;
  const form = formOf(shape, runtime.dotForm);
  const rowBytes = preparedRowBytes(layout, form);
  const unpackedBlockBytes = 2 * LINE + PANEL * Math.min(blockSize, paddedColumns(cols, form)) * codeBytes(form);
  const runBlocks = Math.ceil(blocks / Math.ceil((blocks * unpackedBlockBytes) / RUN_BYTES));
  const terms = runtime.read(bias);
  runtime.inSlabs(m, batchRows(m, rowBytes), (first, count) => {
    const input = runtime.read(x.rows(m, first, count));
    const prepared = runtime.scratch(count * rowBytes);
    const scales = shape.activations === 'int8-row' ? runtime.scratch(count * 8) : 0;
    const zeroPoints = scales + count * 4;
    if (scales)
      kernels.chooseQParams(count, cols, DIALECT_CODES[shape.dialect], -128, 127, 255, input, scales, zeroPoints);
    kernels.prepareActivations(w, form, input, count, scales, zeroPoints, prepared);
    const job = [w, count, prepared, terms, runtime.write(out.rows(m, first, count)), form, runBlocks];
    if (unpacks(shape)) {
      const scratchBytes = (3 + count) * LINE + runBlocks * unpackedBlockBytes;
      runtime.share('matmulInteger', job, panels, count * PANEL * cols, scratchBytes);
    } else {
      runtime.share('matmulIntegerRows', job, Math.ceil(panels / 2), count * 2 * PANEL * cols, 4 * LINE);
    }
  });
}

/** For one row of activations. Vectors of 16-bit sums count eight lanes. */
function preparingIntOps({ cols, bits, blocks }: PackedLayout, form: number): number {
  return roundUp(cols, UNIT) * (form === WIDE && bits < 8 ? 3 : 2) + blocks * (form === SHORT ? 56 : 8);
}

/** For one output. */
function productIntOps({ cols, blockSize, blocks }: PackedLayout, form: number): number {
  const spans = (blocks - 1) * Math.ceil(blockSize / 32) + Math.ceil((cols - (blocks - 1) * blockSize) / 32);
  return 2 * paddedColumns(cols, form) + (form === SHORT ? 3 * blocks : form === BYTE16 ? 4 * spans : 0);
}

/** Taking the whole zero points out, for one row of weights and `passes` rows of activations. */
function zeroPointIntOps(shape: MatmulShape, form: number, passes: number): number {
  const { m, layout } = shape;
  if (form === WIDE && unpacks(shape)) {
    const batches = Math.ceil(m / batchRows(m, preparedRowBytes(layout, form)));
    return batches * (layout.blocks + paddedColumns(layout.cols, form));
  }
  return passes * layout.blocks * (form === SHORT ? 2 : 1);
}

export function integerWork(shape: MatmulShape, best: DotForm): Work {
  const { m, layout, activations, dialect } = shape;
  const { cols, blocks, panels, zeroPoints, offsets } = layout;
  const form = formOf(shape, best);
  // A tile takes two rows of activations, and the one-row kernel two panels.
  const [passes, outputs] = unpacks(shape) ? [roundUp(m, 2), panels * PANEL] : [m, roundUp(panels, 2) * PANEL];
  const offsetFlops = zeroPoints === 'float' ? 5 : offsets ? 3 : 0;
  return {
    bias: biasFlops(shape),
    dequant: blocks * (3 * passes * outputs + offsetFlops * m * panels * PANEL),
    quantize: m * (2 * roundUp(cols, UNIT) + (activations === 'int8-row' ? DIALECT_FLOPS[dialect] + 1 : 2 * blocks)),
    intOps:
      m * preparingIntOps(layout, form) +
      outputs * (passes * productIntOps(layout, form) + zeroPointIntOps(shape, form, passes)),
  };
}
