import { attention } from './attention.js';
import { convert } from './convert.js';
import { importGgml } from './ggml.js';
import { matmul } from './matmul.js';
import { chooseQParamsPerRow, dequantizePerRow, quantizePerRow } from './qparams.js';
import { quantizeBlocks } from './quantize-blocks.js';
import { rope, ropeTable } from './rope.js';
import { add, argmax, rmsNorm, softmax, swiglu } from './rows.js';
import { dequantizeBlocks, gather } from './weights.js';

/** Every operation in float64, with the kernels' arguments. Weights are plain data, as given to `pack`. */
export const reference = {
  matmul,
  quantizeBlocks,
  dequantizeBlocks,
  importGgml,
  gather,
  chooseQParamsPerRow,
  quantizePerRow,
  dequantizePerRow,
  rmsNorm,
  ropeTable,
  rope,
  attention,
  add,
  swiglu,
  softmax,
  argmax,
  convert,
};

export type Operation = keyof typeof reference;
export const OPERATIONS = Object.keys(reference) as Operation[];
