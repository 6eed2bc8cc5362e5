import type { Cases } from '../../../oracle/cases/cases.js';
import { ARITHMETIC, type RepeatedShape } from '../add/cases.js';
import type { Args } from '../add/reference.js';
import { mul } from './reference.js';

export const mulCases: Cases<RepeatedShape, Args, typeof mul> = {
  reference: mul,
  ...ARITHMETIC,
};
