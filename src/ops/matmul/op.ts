import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkOptions,
  countRows,
  outOfRange,
} from '../../common/arguments.js';
import { operand, output, sized } from '../../runtime/operand.js';
import { DENSE, FORMAT_KEYS, layoutOf, type PackedLayout, type WeightShape } from '../../runtime/packed-layout.js';
import { checkMatrix, type PackedMatrix } from '../../runtime/packed-matrix.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { floatWork, multiplyFloatRow, multiplyFloats } from './float.js';
import { integerWork, multiplyIntegers } from './integer.js';
import { type Activations, type MatmulOperands, type MatmulShape, unpacks } from './product.js';
import { checkDialect, type Dialect } from '../qparams/op.js';
import { type OperationModel, perform, type Route } from '../route.js';

export interface MatmulOptions {
  /** 'f32', the default, is exact. The int8 forms round x first, and are several times faster. */
  activations?: Activations;
  /** How 'int8-row' chooses each row's scale and zero point. */
  dialect?: Dialect;
  bias?: Floats;
}

export interface MatmulQuery extends WeightShape, Omit<MatmulOptions, 'bias'> {
  m: number;
  bias?: boolean;
}

const ACTIVATIONS: readonly Activations[] = ['f32', 'int8-block', 'int8-row'];
const OPTION_KEYS = ['activations', 'dialect', 'bias', 'out'] as const;

const FLOAT = { run: multiplyFloats, work: floatWork };
const INTEGER = { run: multiplyIntegers, work: integerWork };

/** The row and the tile route of a kind give the same bits. */
const ROUTES: Route<MatmulShape, MatmulOperands>[] = [
  {
    name: 'empty',
    condition: 'M or N is 0',
    applies: ({ m, layout }) => m === 0 || layout.rows === 0,
    run() {},
    work: () => ({}),
  },
  {
    name: 'int8-block-row',
    condition: 'int8-block activations, M below 12',
    applies: (shape) => shape.activations === 'int8-block' && !unpacks(shape),
    ...INTEGER,
  },
  {
    name: 'int8-block-tile',
    condition: 'int8-block activations',
    applies: ({ activations }) => activations === 'int8-block',
    ...INTEGER,
  },
  {
    name: 'int8-row-row',
    condition: 'int8-row activations, M below 12',
    applies: (shape) => shape.activations === 'int8-row' && !unpacks(shape),
    ...INTEGER,
  },
  {
    name: 'int8-row-tile',
    condition: 'int8-row activations',
    applies: ({ activations }) => activations === 'int8-row',
    ...INTEGER,
  },
  {
    name: 'dense-row',
    condition: 'dense weights, M of 1',
    applies: ({ m, layout }) => layout.bits === DENSE && m === 1,
    ...FLOAT,
  },
  { name: 'dense-tile', condition: 'dense weights', applies: ({ layout }) => layout.bits === DENSE, ...FLOAT },
  {
    name: 'f32-row',
    condition: 'f32 activations, M of 1, no groupIndex',
    applies: ({ m, layout }) => m === 1 && !layout.groupIndex,
    run: multiplyFloatRow,
    work: floatWork,
  },
  { name: 'f32-tile', condition: 'f32 activations', ...FLOAT },
];

function shapeOf(
  m: number,
  layout: PackedLayout,
  activations: unknown = 'f32',
  dialect: unknown,
  bias: boolean,
): MatmulShape {
  const form = checkChoice('activations', activations, ACTIVATIONS);
  if (form !== 'f32' && (layout.bits === DENSE || layout.groupIndex)) {
    throw outOfRange(
      'activations',
      `"f32" for ${layout.groupIndex ? 'weights with a groupIndex' : 'dense weights'}`,
      form,
    );
  }
  return { m, layout, activations: form, dialect: checkDialect(dialect), bias };
}

export const MATMUL: OperationModel<MatmulQuery, MatmulShape, MatmulOperands> = {
  name: 'matmul',
  shapeOf(query) {
    const keys = ['m', 'rows', ...FORMAT_KEYS, 'activations', 'dialect', 'bias'] as const;
    const { m, rows, activations, dialect, bias = false } = checkOptions(query, keys, 'shape');
    return shapeOf(checkInteger('m', m, 0), layoutOf(rows, query), activations, dialect, checkBoolean('bias', bias));
  },
  logical: ({ m, layout: { rows, cols }, bias }) => ({ core: 2 * m * rows * cols, bias: bias ? m * rows : 0 }),
  bytes({ m, layout: { rows, cols, rowBytes }, bias }) {
    return m * rows === 0 ? 0 : rows * rowBytes + 4 * (m * cols + m * rows + (bias ? rows : 0));
  },
  routes: ROUTES,
};

export function matmul(runtime: Runtime, x: Floats, w: PackedMatrix, options: MatmulOptions & { out?: Floats } = {}) {
  const { activations, dialect, bias, out } = checkOptions(options, OPTION_KEYS);
  const input = operand(runtime, 'x', x, 'f32');
  const { layout, address } = checkMatrix(runtime, 'w', w);
  const shape = shapeOf(
    countRows('x', input.length, layout.cols, 'w.cols'),
    layout,
    activations,
    dialect,
    bias !== undefined,
  );
  const terms = bias === undefined ? undefined : sized(runtime, 'bias', bias, 'f32', layout.rows, 'w.rows');
  const result = output(runtime, out, 'f32', shape.m * layout.rows, 'rows of x × w.rows');
  result.checkApart(input);
  result.checkApart(terms);
  perform(runtime, MATMUL, shape, { x: input, w: address, bias: terms, out: result });
  return result.result(runtime);
}
