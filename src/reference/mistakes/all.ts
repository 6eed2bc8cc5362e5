import type { Call } from '../backend.js';
import type { Operation } from '../operations/all.js';
import { attentionMistakes } from './attention.js';
import { matmulMistakes } from './matmul.js';
import type { Mistakes } from './mistake.js';
import { chooseMistakes, dequantizeRowMistakes, quantizeMistakes } from './qparams.js';
import { ropeMistakes, tableMistakes } from './rope.js';
import { argmaxMistakes, normMistakes, softmaxMistakes, swigluMistakes } from './rows.js';
import { dequantizeMistakes, gatherMistakes } from './weights.js';

const MISTAKES: { [Op in Operation]?: Mistakes<Op> } = {
  matmul: matmulMistakes,
  dequantizeBlocks: dequantizeMistakes,
  gather: gatherMistakes,
  chooseQParamsPerRow: chooseMistakes,
  quantizePerRow: quantizeMistakes,
  dequantizePerRow: dequantizeRowMistakes,
  rmsNorm: normMistakes,
  ropeTable: tableMistakes,
  rope: ropeMistakes,
  attention: attentionMistakes,
  swiglu: swigluMistakes,
  softmax: softmaxMistakes,
  argmax: argmaxMistakes,
};

/** Each known mistake of a call's operation, with the means to work out what it would give. */
export const mistakesOf = ({ op, args }: Call): [cause: string, result: () => object | undefined | false][] =>
  Object.entries((MISTAKES[op] ?? {}) as Mistakes<Operation>).map(([cause, make]) => [cause, () => make(...args)]);
