// Counts the work of assembly/matmul/activations.ts and integer.ts. A vector of 16-bit sums counts eight lanes, and so two for
// each of its outputs.
import { roundUp } from '../../../common/multiples.js';
import { DotForm, PANEL } from '../../../generated/kernels.js';
import type { Forms } from '../../runtime/forms.js';
import { hasOffsets, isCentred, scalesWork } from '../../weights/work.js';
import { DIALECT_FLOPS } from '../qparams/op.js';
import type { Work } from '../route.js';
import { isNarrow, planOf, rowKernelBits, takesBytes } from './plan.js';
import { batchRows, biasFlops, isTiled, type MatmulShape } from './product.js';

const paddedColumns = ({ layout }: MatmulShape): number => roundUp(layout.cols, layout.sliceColumns);

/** Quantizing x and laying it out. */
export function preparingWork(shape: MatmulShape, forms: Forms): Work {
  const { m, layout, activations, dialect } = shape;
  const { form, runBlocks } = planOf(shape, forms);
  const columns = paddedColumns(shape);
  const byRow = activations === 'int8-row';
  const cancelsFields = !takesBytes(form) && !isTiled(shape) && (form === DotForm.short || rowKernelBits(layout) <= 4);
  const addsZeroPoint = byRow && takesBytes(form);
  const sumsNegatives = form === DotForm.magnitudes;
  const parameters = byRow ? DIALECT_FLOPS[dialect] + Math.ceil(layout.blocks / runBlocks) : 2 * layout.blocks;
  return {
    quantize: m * (2 * columns + parameters),
    intOps: m * columns * (2 + (cancelsFields || addsZeroPoint || sumsNegatives ? 1 : 0) + 8 / layout.sliceColumns),
  };
}

/** In a micro-kernel, for one output. */
function outputIntOps(shape: MatmulShape, form: DotForm): number {
  const { layout } = shape;
  const { blocks } = layout;
  const columns = paddedColumns(shape);
  const slices = columns / layout.sliceColumns;
  const addsZeroTerm = takesBytes(form) || !isTiled(shape);
  const multipliesZeros = addsZeroTerm && layout.format.zeroPoints !== undefined;
  const rowZeroTerm = takesBytes(form) && shape.activations === 'int8-row' ? 2 * blocks : 0;
  if (isNarrow(form)) {
    // A slice's first step has no add, widening counts 3 or 1, and every slice but a block's first joins the parked sum.
    const perSlice = (form === DotForm.short ? 1 : 3) - 2 + (addsZeroTerm ? 2 : 0) + (multipliesZeros ? 2 : 0);
    return 2 * columns + slices * perSlice + (slices - blocks) + rowZeroTerm;
  }
  if (form === DotForm.magnitudes) return 2.5 * columns + (multipliesZeros ? 2 * blocks : 0);
  if (form === DotForm.wide && isTiled(shape) && layout.format.blockSize === layout.sliceColumns)
    return 2 * columns - blocks;
  const flipsZeros = form === DotForm.byte32 && !isTiled(shape) && layout.format.bits === 8;
  return 2 * columns + (multipliesZeros ? blocks * (flipsZeros ? 2 : 1) : 0) + rowZeroTerm;
}

/** Readying one row of weights for the tiles. */
function unpackingIntOps(shape: MatmulShape, form: DotForm): number {
  const { blocks, format } = shape.layout;
  const columns = paddedColumns(shape);
  if (!takesBytes(form)) return columns;
  const codeSums = shape.activations === 'int8-row' ? 2 * blocks + 2 * columns : 0;
  return (format.zeroPoints && form === DotForm.byte32 ? blocks : 0) + codeSums;
}

/** All but the preparing. */
export function multiplyingWork(shape: MatmulShape, forms: Forms): Work {
  const { m, layout } = shape;
  const { blocks, panels } = layout;
  const { form, rowBytes } = planOf(shape, forms);
  // A tile takes two rows of activations and decodes once a batch. The one-row kernel takes two panels and decodes for each row.
  const [passes, decodings, outputs] = isTiled(shape)
    ? [roundUp(m, 2), Math.ceil(m / batchRows(m, rowBytes)), panels * PANEL]
    : [m, m, roundUp(panels, 2) * PANEL];
  const scales = scalesWork(layout);
  const blockFlops = hasOffsets(layout) || isCentred(layout) ? 5 : 3;
  const decodingFlops = scales.flops + (isCentred(layout) ? 2 * blocks : 0);
  const decodingIntOps = scales.intOps + (isTiled(shape) ? unpackingIntOps(shape, form) : 0);
  return {
    bias: biasFlops(shape),
    dequant: outputs * (passes * blocks * blockFlops + decodings * decodingFlops),
    intOps: outputs * (passes * outputIntOps(shape, form) + decodings * decodingIntOps),
  };
}
