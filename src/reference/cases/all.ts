import type { Call } from '../backend.js';
import type { Precision } from '../bounds.js';
import type { Operation } from '../operations/all.js';
import { attention } from './attention.js';
import { dequantizeBlocks, gather, importGgml, quantizeBlocks } from './blocks.js';
import { convert } from './convert.js';
import { CaseData } from './data.js';
import type { Family, Shape } from './family.js';
import { matmul } from './matmul.js';
import { chooseQParamsPerRow, dequantizePerRow, quantizePerRow } from './qparams.js';
import { rope, ropeTable } from './rope.js';
import { add, argmax, rmsNorm, softmax, swiglu } from './rows.js';

export const FAMILIES: Record<Operation, Family> = {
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

export interface Recipe {
  op: Operation;
  /** What is hard about it. */
  name: string;
  shape: Shape;
  seed: number;
  precision: Precision;
}

export const DEFAULT_SEED = 1;

export function recipesOf(op: Operation, seed: number, precision: Precision): Recipe[] {
  const family = FAMILIES[op];
  const seeds = new CaseData(seed, precision);
  return family.cases
    .map(([name, shape]) => ({ op, name, shape: { ...family.simplest, ...shape }, precision }))
    .filter(({ shape }) => family.isValid?.(shape) ?? true)
    .map((recipe) => ({ ...recipe, seed: seeds.integer(0, 2 ** 32 - 1) }));
}

export const callOf = ({ op, shape, seed, precision }: Recipe): Call => ({
  op,
  args: FAMILIES[op].build(shape, new CaseData(seed, precision)),
});
