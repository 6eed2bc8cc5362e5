// Every operation's cases, and through them its reference.
import type { Operation as KernelOperation } from '../core/index.js';
import { addCases } from '../core/ops/add/cases.js';
import { appendCacheCases } from '../core/ops/append-cache/cases.js';
import { argmaxCases } from '../core/ops/argmax/cases.js';
import { attentionCases } from '../core/ops/attention/cases.js';
import { batchMatmulCases } from '../core/ops/batch-matmul/cases.js';
import { combineCases } from '../core/ops/combine/cases.js';
import { convertCases } from '../core/ops/convert/cases.js';
import { dequantizePerRowCases } from '../core/ops/dequantize-per-row/cases.js';
import { dequantizeBlocksCases } from '../core/ops/dequantize/cases.js';
import { gatherCases } from '../core/ops/gather/cases.js';
import { gegluCases } from '../core/ops/geglu/cases.js';
import { geluCases } from '../core/ops/gelu/cases.js';
import { importGgmlCases } from '../core/ops/import-ggml/cases.js';
import { layerNormCases } from '../core/ops/layer-norm/cases.js';
import { matmulEachCases } from '../core/ops/matmul-each/cases.js';
import { matmulCases } from '../core/ops/matmul/cases.js';
import { mulCases } from '../core/ops/mul/cases.js';
import { packCases } from '../core/ops/pack/cases.js';
import { chooseQParamsPerRowCases } from '../core/ops/qparams/cases.js';
import { quantizeBlocksCases } from '../core/ops/quantize-blocks/cases.js';
import { quantizeGgmlCases } from '../core/ops/quantize-ggml/cases.js';
import { quantizePerRowCases } from '../core/ops/quantize-per-row/cases.js';
import { rearrangeCases } from '../core/ops/rearrange/cases.js';
import { rmsNormCases } from '../core/ops/rms-norm/cases.js';
import { ropeTableCases } from '../core/ops/rope-table/cases.js';
import { ropeCases } from '../core/ops/rope/cases.js';
import { sigmoidCases } from '../core/ops/sigmoid/cases.js';
import { softmaxCases } from '../core/ops/softmax/cases.js';
import { swigluCases } from '../core/ops/swiglu/cases.js';
import { tanhCases } from '../core/ops/tanh/cases.js';
import type { Cases } from '../oracle/cases/cases.js';

export const CASES = {
  matmul: matmulCases,
  matmulEach: matmulEachCases,
  batchMatmul: batchMatmulCases,
  attention: attentionCases,
  appendCache: appendCacheCases,
  rmsNorm: rmsNormCases,
  layerNorm: layerNormCases,
  rope: ropeCases,
  add: addCases,
  mul: mulCases,
  combine: combineCases,
  swiglu: swigluCases,
  gelu: geluCases,
  geglu: gegluCases,
  sigmoid: sigmoidCases,
  tanh: tanhCases,
  softmax: softmaxCases,
  argmax: argmaxCases,
  rearrange: rearrangeCases,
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
