import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import { ARITHMETIC, type RepeatedShape } from '../add/cases.js';
import { type Args, combine, OPS, type Options } from './reference.js';

type Shape = RepeatedShape & Options;

const EVERY_OP = OPS.map((op) => ({ op }));

export const combineCases: Cases<Shape, Args, typeof combine> = {
  reference: combine,
  ...ARITHMETIC,
  parameters: ['a', 'b', 'options'],
  simplest: { ...ARITHMETIC.simplest, op: 'sub' },
  hard: crossed<Shape>(ARITHMETIC.hard, EVERY_OP),
  ofModel: () => [],
  build({ repeats, length, large, op }, data) {
    // A divisor stays away from 0, so that no quotient overflows a half float.
    const b = data.array(length, () => data.sign() * data.between(op === 'div' ? 0.25 : 0, 1));
    return [data.uniform(repeats * length, large ? 1000 : 1), b, { op }];
  },
  query: (shape) => ({ ...ARITHMETIC.query(shape), op: shape.op }),
};
