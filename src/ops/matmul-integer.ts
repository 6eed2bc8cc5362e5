// Calls and counts the kernels of assembly/matmul/activations.ts and integer.ts.
import { roundUp } from '../common/multiples.js';
import { BYTE16, type DotForm, WIDE } from '../runtime/exports.js';
import { PANEL, UNIT } from '../runtime/packed-layout.js';
import type { Runtime } from '../runtime/runtime.js';
import { batchRows, biasFlops, type MatmulOperands, type MatmulShape, TILE_ROWS } from './matmul-product.js';
import { DIALECT_FLOPS, DIALECTS } from './qparams.js';
import type { Work } from './route.js';

const HEADER_BYTES = 16;
const SCRATCH_BYTES = 512;

/** The byte forms need codes of at most 7 bits, and activations with no zero point taken out. */
const formOf = ({ layout, activations }: MatmulShape, best: DotForm): DotForm =>
  layout.bits < 8 && activations === 'int8-block' ? best : WIDE;

export function multiplyIntegers(runtime: Runtime, shape: MatmulShape, { x, w, bias, out }: MatmulOperands): void {
  const { m, layout } = shape;
  const { cols, blocks, panels } = layout;
  const { kernels } = runtime;
  const form = formOf(shape, runtime.dotForm);
  const rowBytes = blocks * HEADER_BYTES + roundUp(cols, UNIT) * (form === WIDE ? 2 : 1);
  const terms = runtime.read(bias);
  runtime.inSlabs(m, batchRows(m, rowBytes), (first, count) => {
    const input = runtime.read(x.rows(m, first, count));
    const prepared = runtime.scratch(count * rowBytes);
    const scales = shape.activations === 'int8-row' ? runtime.scratch(count * 8) : 0;
    const zeroPoints = scales + count * 4;
    if (scales)
      kernels.chooseQParams(count, cols, DIALECTS.indexOf(shape.dialect), -128, 127, 255, input, scales, zeroPoints);
    kernels.prepareActivations(w, form, input, count, scales, zeroPoints, prepared);
    const job = [w, count, prepared, 0, terms, runtime.write(out.rows(m, first, count)), form];
    runtime.share('matmulInteger', job, panels, count * PANEL * cols, SCRATCH_BYTES);
  });
}

export function integerWork(shape: MatmulShape, best: DotForm): Work {
  const { m, layout, activations, dialect } = shape;
  const { cols, bits, blockSize, blocks, zeroPoints, offsets } = layout;
  const form = formOf(shape, best);
  const paddedRows = layout.panels * PANEL;
  const paddedCols = roundUp(cols, UNIT);
  const fractions = zeroPoints === 'float';
  const passes = Math.floor(m / TILE_ROWS) + (m % TILE_ROWS);
  const widenings = (blocks - 1) * Math.ceil(blockSize / 32) + Math.ceil((cols - (blocks - 1) * blockSize) / 32);
  const preparing = paddedCols * (form === WIDE && bits < 8 ? 3 : 2) + 8 * blocks;
  return {
    bias: biasFlops(shape),
    dequant: paddedRows * blocks * (m * (offsets || fractions ? 6 : 3) + (fractions ? 2 * passes : 0)),
    quantize: m * (2 * paddedCols + (activations === 'int8-row' ? DIALECT_FLOPS[dialect] + 1 : 2 * blocks)),
    intOps: m * (preparing + paddedRows * (2 * paddedCols + blocks + (form === BYTE16 ? 2 * widenings : 0))),
  };
}
