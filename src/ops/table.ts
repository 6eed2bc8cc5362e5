// The route table. Dispatch, estimates, profiles, the audit and the docs all come from it.
import { checkChoice } from '../common/arguments.js';
import type { RouteWork } from '../profile/work.js';
import type { DotForm } from '../runtime/exports.js';
import { ATTENTION } from './attention/op.js';
import { CONVERT } from './convert/op.js';
import { DEQUANTIZE_BLOCKS, GATHER } from './dequantize/op.js';
import { ADD, SWIGLU } from './elementwise/op.js';
import { IMPORT_GGML } from './import-ggml/op.js';
import { MATMUL } from './matmul/op.js';
import { PACK } from './pack/op.js';
import { DEQUANTIZE_PER_ROW, QUANTIZE_PER_ROW } from './per-row/op.js';
import { CHOOSE_QPARAMS } from './qparams/op.js';
import { QUANTIZE_BLOCKS } from './quantize-blocks/op.js';
import { RMS_NORM } from './rms-norm/op.js';
import { ROPE } from './rope/op.js';
import { ROPE_TABLE } from './rope-table/op.js';
import { type OperationModel, workOf } from './route.js';
import { ARGMAX, SOFTMAX } from './softmax/op.js';

const OPERATIONS = {
  matmul: MATMUL,
  quantizeBlocks: QUANTIZE_BLOCKS,
  dequantizeBlocks: DEQUANTIZE_BLOCKS,
  importGgml: IMPORT_GGML,
  pack: PACK,
  gather: GATHER,
  chooseQParamsPerRow: CHOOSE_QPARAMS,
  quantizePerRow: QUANTIZE_PER_ROW,
  dequantizePerRow: DEQUANTIZE_PER_ROW,
  rmsNorm: RMS_NORM,
  ropeTable: ROPE_TABLE,
  rope: ROPE,
  attention: ATTENTION,
  add: ADD,
  swiglu: SWIGLU,
  softmax: SOFTMAX,
  argmax: ARGMAX,
  convert: CONVERT,
};

export type Operation = keyof typeof OPERATIONS;

/** What `estimate` takes for each operation. */
export type Shapes = { [Op in Operation]: Parameters<(typeof OPERATIONS)[Op]['shapeOf']>[0] };

export interface RouteInfo {
  op: Operation;
  route: string;
  /** Of an operation's routes, the first whose condition holds is taken. */
  condition: string;
}

const NAMES = Object.keys(OPERATIONS) as Operation[];

export const listRoutes = (): RouteInfo[] =>
  NAMES.flatMap((op) => OPERATIONS[op].routes.map(({ name, condition }) => ({ op, route: name, condition })));

export function estimate(op: Operation, query: unknown, dotForm: DotForm): RouteWork {
  const model = OPERATIONS[checkChoice('op', op, NAMES)] as OperationModel<unknown, unknown, never>;
  return workOf(model, model.shapeOf(query), dotForm);
}
