// Every operation's cases, and through them its reference.
import type { Operation as KernelOperation } from '../index.js';
import { addCases } from '../ops/add/cases.js';
import { appendCacheCases } from '../ops/append-cache/cases.js';
import { argmaxCases } from '../ops/argmax/cases.js';
import { attentionCases } from '../ops/attention/cases.js';
import { convertCases } from '../ops/convert/cases.js';
import { dequantizePerRowCases } from '../ops/dequantize-per-row/cases.js';
import { dequantizeBlocksCases } from '../ops/dequantize/cases.js';
import { gatherCases } from '../ops/gather/cases.js';
import { gegluCases } from '../ops/geglu/cases.js';
import { geluCases } from '../ops/gelu/cases.js';
import { importGgmlCases } from '../ops/import-ggml/cases.js';
import { layerNormCases } from '../ops/layer-norm/cases.js';
import { matmulEachCases } from '../ops/matmul-each/cases.js';
import { matmulCases } from '../ops/matmul/cases.js';
import { mulCases } from '../ops/mul/cases.js';
import { packCases } from '../ops/pack/cases.js';
import { chooseQParamsPerRowCases } from '../ops/qparams/cases.js';
import { quantizeBlocksCases } from '../ops/quantize-blocks/cases.js';
import { quantizeGgmlCases } from '../ops/quantize-ggml/cases.js';
import { quantizePerRowCases } from '../ops/quantize-per-row/cases.js';
import { rmsNormCases } from '../ops/rms-norm/cases.js';
import { ropeTableCases } from '../ops/rope-table/cases.js';
import { ropeCases } from '../ops/rope/cases.js';
import { softmaxCases } from '../ops/softmax/cases.js';
import { swigluCases } from '../ops/swiglu/cases.js';
import type { Cases } from './cases/cases.js';

export const CASES = {
  matmul: matmulCases,
  matmulEach: matmulEachCases,
  attention: attentionCases,
  appendCache: appendCacheCases,
  rmsNorm: rmsNormCases,
  layerNorm: layerNormCases,
  rope: ropeCases,
  add: addCases,
  mul: mulCases,
  swiglu: swigluCases,
  gelu: geluCases,
  geglu: gegluCases,
  softmax: softmaxCases,
  argmax: argmaxCases,
  convert: convertCases,
  chooseQParamsPerRow: chooseQParamsPerRowCases,
  quantizePerRow: quantizePerRowCases,
  dequantizePerRow: dequantizePerRowCases,
  gather: gatherCases,
  quantizeBlocks: quantizeBlocksCases,
  quantizeGgml: quantizeGgmlCases,
  dequantizeBlocks: dequantizeBlocksCases,
  pack: packCases,
  importGgml: importGgmlCases,
  ropeTable: ropeTableCases,
} satisfies Record<KernelOperation, object>;

export const casesOf = (op: KernelOperation): Cases => CASES[op] as unknown as Cases;

export const KERNEL_OPERATIONS = Object.keys(CASES) as KernelOperation[];

/** How a backend stores its weights and its cache is its own affair, and so is how it batches its matmuls. */
const UNJUDGED = ['pack', 'appendCache', 'matmulEach'] as const;
export type Operation = Exclude<KernelOperation, (typeof UNJUDGED)[number]>;
export const OPERATIONS = KERNEL_OPERATIONS.filter((op): op is Operation => !UNJUDGED.some((name) => name === op));

/** Every operation in float64, with the kernels' arguments. Weights are plain data, as given to `pack`. */
export const reference = Object.fromEntries(OPERATIONS.map((op) => [op, CASES[op].reference])) as {
  [Op in Operation]: (typeof CASES)[Op]['reference'];
};
