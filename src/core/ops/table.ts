// The route table. The methods of the kernels, dispatch, estimates, profiles and the docs' list of routes all come from it.
import { checkChoice } from '../../common/arguments.js';
import type { RouteWork } from '../profile/work.js';
import type { Forms } from '../runtime/forms.js';
import { add, ADD } from './add/op.js';
import { APPEND_CACHE, appendCache } from './append-cache/op.js';
import { argmax, ARGMAX } from './argmax/op.js';
import { attention, ATTENTION } from './attention/op.js';
import { BATCH_MATMUL, batchMatmul } from './batch-matmul/op.js';
import { COMBINE, combine } from './combine/op.js';
import { convert, CONVERT } from './convert/op.js';
import { DEQUANTIZE_PER_ROW, dequantizePerRow } from './dequantize-per-row/op.js';
import { DEQUANTIZE_BLOCKS, dequantizeBlocks } from './dequantize/op.js';
import { GATHER, gather } from './gather/op.js';
import { geglu, GEGLU } from './geglu/op.js';
import { GELU, gelu } from './gelu/op.js';
import { IMPORT_GGML, importGgml } from './import-ggml/op.js';
import { LAYER_NORM, layerNorm } from './layer-norm/op.js';
import { MATMUL_EACH, matmulEach } from './matmul-each/op.js';
import { matmul, MATMUL } from './matmul/op.js';
import { mul, MUL } from './mul/op.js';
import { pack, PACK } from './pack/op.js';
import { CHOOSE_QPARAMS, chooseQParamsPerRow } from './qparams/op.js';
import { QUANTIZE_BLOCKS, quantizeBlocks } from './quantize-blocks/op.js';
import { QUANTIZE_GGML, quantizeGgml } from './quantize-ggml/op.js';
import { QUANTIZE_PER_ROW, quantizePerRow } from './quantize-per-row/op.js';
import { REARRANGE, rearrange } from './rearrange/op.js';
import { RMS_NORM, rmsNorm } from './rms-norm/op.js';
import { ROPE_TABLE, ropeTable } from './rope-table/op.js';
import { rope, ROPE } from './rope/op.js';
import { type OperationModel, workOf } from './route.js';
import { SIGMOID, sigmoid } from './sigmoid/op.js';
import { SOFTMAX, softmax } from './softmax/op.js';
import { SWIGLU, swiglu } from './swiglu/op.js';
import { TANH, tanh } from './tanh/op.js';

export const OPERATIONS = {
  matmul: { model: MATMUL, method: matmul },
  matmulEach: { model: MATMUL_EACH, method: matmulEach },
  batchMatmul: { model: BATCH_MATMUL, method: batchMatmul },
  quantizeBlocks: { model: QUANTIZE_BLOCKS, method: quantizeBlocks },
  quantizeGgml: { model: QUANTIZE_GGML, method: quantizeGgml },
  dequantizeBlocks: { model: DEQUANTIZE_BLOCKS, method: dequantizeBlocks },
  importGgml: { model: IMPORT_GGML, method: importGgml },
  pack: { model: PACK, method: pack },
  gather: { model: GATHER, method: gather },
  chooseQParamsPerRow: { model: CHOOSE_QPARAMS, method: chooseQParamsPerRow },
  quantizePerRow: { model: QUANTIZE_PER_ROW, method: quantizePerRow },
  dequantizePerRow: { model: DEQUANTIZE_PER_ROW, method: dequantizePerRow },
  rmsNorm: { model: RMS_NORM, method: rmsNorm },
  layerNorm: { model: LAYER_NORM, method: layerNorm },
  ropeTable: { model: ROPE_TABLE, method: ropeTable },
  rope: { model: ROPE, method: rope },
  attention: { model: ATTENTION, method: attention },
  appendCache: { model: APPEND_CACHE, method: appendCache },
  add: { model: ADD, method: add },
  mul: { model: MUL, method: mul },
  combine: { model: COMBINE, method: combine },
  swiglu: { model: SWIGLU, method: swiglu },
  gelu: { model: GELU, method: gelu },
  geglu: { model: GEGLU, method: geglu },
  sigmoid: { model: SIGMOID, method: sigmoid },
  tanh: { model: TANH, method: tanh },
  softmax: { model: SOFTMAX, method: softmax },
  argmax: { model: ARGMAX, method: argmax },
  rearrange: { model: REARRANGE, method: rearrange },
  convert: { model: CONVERT, method: convert },
};

export type Operation = keyof typeof OPERATIONS;

/** What `estimate` takes for each operation. */
export type Shapes = { [Op in Operation]: Parameters<(typeof OPERATIONS)[Op]['model']['shapeOf']>[0] };

export interface RouteInfo {
  op: Operation;
  route: string;
  /** Of an operation's routes, the first whose condition holds is taken. */
  condition: string;
}

/** Each op.ts adds the signature of its own method, so that users get its generics and its comment. */
export interface Operations {
  /** The route that a call of this shape takes here, and its work. Nothing runs. */
  estimate<Op extends Operation>(op: Op, shape: Shapes[Op]): RouteWork;
  routes(): RouteInfo[];
}

const NAMES = Object.keys(OPERATIONS) as Operation[];

export const listRoutes = (): RouteInfo[] =>
  NAMES.flatMap((op) => OPERATIONS[op].model.routes.map(({ name, condition }) => ({ op, route: name, condition })));

export function estimate(op: Operation, query: unknown, forms: Forms): RouteWork {
  const model = OPERATIONS[checkChoice('op', op, NAMES)].model as OperationModel<unknown, unknown, never>;
  return workOf(model, model.shapeOf(query), forms);
}
