import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkOptions,
  countRows,
  outOfRange,
} from '../../../common/arguments.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { FORMAT_KEYS, type WeightShape } from '../../weights/format.js';
import { layoutOf } from '../../weights/formats.js';
import type { PackedLayout } from '../../weights/layout.js';
import { checkMatrix, type PackedMatrix, recordOf } from '../../weights/matrix.js';
import { checkDialect, type Dialect } from '../qparams/op.js';
import { type OperationModel, perform, type Route, totalWork } from '../route.js';
import { floatWork, isFused, multiplyFloats } from './float.js';
import { multiplyIntegers } from './integer.js';
import { multiplyingWork, preparingWork } from './integer-work.js';
import { isTiled } from './plan.js';
import { type Activations, type MatmulShape, type Target } from './product.js';

export interface MatmulOptions {
  /** 'f32', the default, is exact. The int8 forms round x first, and are several times faster. */
  activations?: Activations;
  /** How 'int8-row' chooses each row's scale and zero point. */
  dialect?: Dialect;
  /** With 'int8-row', all rows share one scale and zero point. So each row's result depends on the others. */
  perTensor?: boolean;
  bias?: Floats;
}

export interface MatmulQuery extends WeightShape, Omit<MatmulOptions, 'bias'> {
  m: number;
  bias?: boolean;
}

const ACTIVATIONS: readonly Activations[] = ['f32', 'int8-block', 'int8-row'];
const OPTION_KEYS = ['activations', 'dialect', 'perTensor', 'bias', 'out'] as const;

export interface MatmulOperands {
  x: Operand;
  target: Target;
}

type Method = Pick<Route<MatmulShape, MatmulOperands>, 'run' | 'work'>;

const FLOAT: Method = { run: (runtime, _, { x, target }) => multiplyFloats(runtime, x, target), work: floatWork };
const INTEGER: Method = {
  run: (runtime, _, { x, target }) => multiplyIntegers(runtime, x, [target]),
  work: (shape, forms) => totalWork([preparingWork(shape, forms), multiplyingWork(shape, forms)]),
};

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
    condition: 'int8-block activations, few rows',
    applies: (shape, forms) => shape.activations === 'int8-block' && !isTiled(shape, forms),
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
    condition: 'int8-row activations, few rows',
    applies: (shape, forms) => shape.activations === 'int8-row' && !isTiled(shape, forms),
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
    applies: ({ m, layout }) => layout.format.type !== undefined && m === 1,
    ...FLOAT,
  },
  {
    name: 'dense-tile',
    condition: 'dense weights',
    applies: ({ layout }) => layout.format.type !== undefined,
    ...FLOAT,
  },
  {
    name: 'f32-row',
    condition: 'f32 activations, M of 1, no groupIndex',
    applies: isFused,
    ...FLOAT,
  },
  { name: 'f32-tile', condition: 'f32 activations', ...FLOAT },
];

export function matmulShapeOf(
  m: number,
  layout: PackedLayout,
  activations: unknown = 'f32',
  dialect: unknown,
  bias: boolean,
  perTensor: unknown = false,
): MatmulShape {
  const form = checkChoice('activations', activations, ACTIVATIONS);
  if (form !== 'f32' && layout.format.type) throw outOfRange('activations', '"f32" for dense weights', form);
  if (checkBoolean('perTensor', perTensor) && form !== 'int8-row')
    throw outOfRange('activations', '"int8-row" with perTensor', form);
  return { m, layout, activations: form, dialect: checkDialect(dialect), perTensor: perTensor === true, bias };
}

export const MATMUL: OperationModel<MatmulQuery, MatmulShape, MatmulOperands> = {
  name: 'matmul',
  shapeOf(query) {
    const keys = ['m', 'rows', ...FORMAT_KEYS, 'activations', 'dialect', 'perTensor', 'bias'] as const;
    const { m, rows, activations, dialect, bias = false } = checkOptions(query, keys, 'shape');
    return matmulShapeOf(
      checkInteger('m', m, 0),
      layoutOf(rows, query),
      activations,
      dialect,
      checkBoolean('bias', bias),
      query.perTensor,
    );
  },
  logical: ({ m, layout: { rows, cols }, bias }) => ({ core: 2 * m * rows * cols, bias: bias ? m * rows : 0 }),
  bytes({ m, layout: { rows, cols, rowBytes }, bias }) {
    return m * rows === 0 ? 0 : rows * rowBytes + 4 * (m * cols + m * rows + (bias ? rows : 0));
  },
  routes: ROUTES,
};

declare module '../table.js' {
  interface Operations {
    /** x[M, w.cols] · wᵀ + bias, as [M, w.rows]. */
    matmul<Out extends Floats = Float32Array>(
      x: Floats,
      w: PackedMatrix,
      options?: MatmulOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function matmul(runtime: Runtime, x: Floats, w: PackedMatrix, options: MatmulOptions & { out?: Floats } = {}) {
  const { activations, dialect, bias, out } = checkOptions(options, OPTION_KEYS);
  const input = operand(runtime, 'x', x, 'f32');
  const matrix = checkMatrix(runtime, 'w', w);
  const { layout } = matrix;
  const shape = matmulShapeOf(
    countRows('x', input.length, layout.cols, 'w.cols'),
    layout,
    activations,
    dialect,
    bias !== undefined,
    options.perTensor,
  );
  const terms = bias === undefined ? undefined : sized(runtime, 'bias', bias, 'f32', layout.rows, 'w.rows');
  const result = output(runtime, out, 'f32', shape.m * layout.rows, 'rows of x × w.rows');
  result.checkApart(input);
  result.checkApart(terms);
  perform(runtime, MATMUL, shape, { x: input, target: { shape, w: recordOf(matrix), bias: terms, out: result } });
  return result.result(runtime);
}
