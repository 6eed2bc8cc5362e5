// Counts the work of assembly/matmul/activations.ts, streams.ts and tiles.ts. A vector of 16-bit sums counts eight lanes, and so two for
// each of its outputs.
import { roundUp } from '../../../common/multiples.js';
import { DotForm, PANEL, Trait } from '../../../generated/kernels.js';
import type { Forms } from '../../runtime/forms.js';
import { hasCentredOffsets, isCentred, scalesWork } from '../../weights/work.js';
import { DIALECT_FLOPS } from '../qparams/op.js';
import type { Work } from '../route.js';
import { lanes } from '../shapes.js';
import { bitsOf, isNarrow, type Plan, planOf, takesBytes } from './plan.js';
import { batchRows, biasFlops, type MatmulShape } from './product.js';

const paddedColumns = ({ layout }: MatmulShape): number => roundUp(layout.storedCols, layout.sliceColumns);

/** Quantizing x and laying it out. */
export function preparingWork(shape: MatmulShape, forms: Forms): Work {
  const { m, layout, activations, dialect } = shape;
  const { form, kind } = planOf(shape, forms);
  const columns = paddedColumns(shape);
  const byRow = activations === 'int8-row';
  const cancelsFields = !takesBytes(form) && bitsOf(kind) > 0 && (form === DotForm.short || bitsOf(kind) <= 4);
  const addsZeroPoint = byRow && takesBytes(form);
  const sumsNegatives = form === DotForm.magnitudes;
  const parameters = byRow ? (shape.perTensor ? 1 : m) * DIALECT_FLOPS[dialect] + m : 2 * m * lanes(layout.blocks);
  return {
    quantize: 2 * m * columns + parameters,
    intOps: m * columns * (2 + (cancelsFields || addsZeroPoint || sumsNegatives ? 1 : 0) + 8 / layout.sliceColumns),
  };
}

/** In a micro-kernel, for one output of one activation row. */
function outputIntOps(shape: MatmulShape, { form, kind }: Plan): number {
  const { layout } = shape;
  const { blocks } = layout;
  const columns = paddedColumns(shape);
  const slices = columns / layout.sliceColumns;
  const addsZeroTerm = takesBytes(form) || bitsOf(kind) > 0;
  const multipliesZeros = addsZeroTerm && layout.format.zeroPoints !== undefined;
  const rowZeroTerm = takesBytes(form) && shape.activations === 'int8-row' ? 2 * blocks : 0;
  if (isNarrow(form)) {
    // A slice's first step has no add, widening counts 3 or 1, and every slice but a block's first joins the parked sum.
    const perSlice = (form === DotForm.short ? 1 : 3) - 2 + (addsZeroTerm ? 2 : 0) + (multipliesZeros ? 2 : 0);
    return 2 * columns + slices * perSlice + (slices - blocks) + rowZeroTerm;
  }
  if (form === DotForm.magnitudes) return 2.5 * columns + (multipliesZeros ? 2 * blocks : 0);
  if (!addsZeroTerm && !(kind & Trait.longBlocks)) return 2 * columns - blocks;
  return 2 * columns + (multipliesZeros ? blocks : 0) + rowZeroTerm;
}

/** Readying one row of weights: in a stream for each pass, and for the tiles once a batch. */
function readyingIntOps(shape: MatmulShape, { form, kind }: Plan): number {
  const { blocks, format } = shape.layout;
  const columns = paddedColumns(shape);
  const flippedZeros = format.zeroPoints && form === DotForm.byte32 ? blocks : 0;
  if (bitsOf(kind) > 0) return kind & Trait.flips ? flippedZeros : 0;
  if (!takesBytes(form)) return columns;
  return flippedZeros + (shape.activations === 'int8-row' ? 2 * blocks + 2 * columns : 0);
}

/** How often a panel is multiplied by an activation row, and how often one is decoded, in all. */
function panelVisits({ m, layout: { panels } }: MatmulShape, { kind, tileRows, rowBytes }: Plan): [number, number] {
  // A tile pairs a last row with itself, and a pass of one row a last panel.
  if (bitsOf(kind) === 0) return [roundUp(m, 2) * panels, Math.ceil(m / batchRows(m, rowBytes)) * panels];
  const passes = Math.ceil(m / tileRows);
  const repeats = Math.max(0, 2 * passes - m) * (panels % 2);
  return [m * panels + repeats, passes * panels + repeats];
}

/** All but the preparing. */
export function multiplyingWork(shape: MatmulShape, forms: Forms): Work {
  const { layout } = shape;
  const { blocks } = layout;
  const plan = planOf(shape, forms);
  const [products, decodings] = panelVisits(shape, plan);
  const scales = scalesWork(layout);
  const blockFlops = hasCentredOffsets(layout) ? 5 : 3;
  const decodingFlops = scales.flops + (isCentred(layout) ? 2 * blocks : 0);
  const decodingIntOps = scales.intOps + readyingIntOps(shape, plan);
  return {
    bias: biasFlops(shape),
    dequant: PANEL * (products * blocks * blockFlops + decodings * decodingFlops),
    intOps: PANEL * (products * outputIntOps(shape, plan) + decodings * decodingIntOps),
  };
}
