import { checkLength, checkOptions, countRows, outOfRange, wrongType } from '../../../common/arguments.js';
import type { Forms } from '../../runtime/forms.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { FORMAT_KEYS, type WeightShape } from '../../weights/format.js';
import { checkMatrix, type PackedMatrix, recordOf } from '../../weights/matrix.js';
import { floatWork, multiplyFloats } from '../matmul/float.js';
import { multiplyingWork, preparingWork } from '../matmul/integer-work.js';
import { multiplyIntegers } from '../matmul/integer.js';
import { MATMUL, type MatmulOptions, matmulShapeOf } from '../matmul/op.js';
import { preparesAlike } from '../matmul/plan.js';
import type { MatmulShape, Target } from '../matmul/product.js';
import { type OperationModel, perform, totalWork, type Work } from '../route.js';

export interface MatmulEachOptions extends Omit<MatmulOptions, 'bias'> {
  /** One for each matrix, undefined where it has none. */
  bias?: readonly (Floats | undefined)[];
}

export interface MatmulEachQuery extends Omit<MatmulOptions, 'bias'> {
  m: number;
  matrices: readonly (WeightShape & { bias?: boolean })[];
}

const isEmpty = ({ m, layout }: MatmulShape): boolean => m * layout.rows === 0;

const leaderOf = (shapes: MatmulShape[]): MatmulShape => shapes.find((shape) => !isEmpty(shape)) ?? shapes[0];

/** Products, grouped by the prepared activations that they take. */
function groupsOf<Item>(items: readonly Item[], shapeOf: (item: Item) => MatmulShape, forms: Forms): Item[][] {
  const groups: Item[][] = [];
  for (const item of items) {
    const group = groups.find(([first]) => preparesAlike(shapeOf(first), shapeOf(item), forms));
    if (group) group.push(item);
    else groups.push([item]);
  }
  return groups;
}

function checkList<Item>(name: string, list: readonly Item[], expected: string): readonly Item[] {
  if (!Array.isArray(list)) throw wrongType(name, `an array of ${expected}`, list);
  if (list.length === 0) throw new RangeError(`${name} must hold at least one item, got none`);
  return list as readonly Item[];
}

/** Checks that the products fit one x, and puts them on one route. */
function joinShapes(name: string, shapes: MatmulShape[]): MatmulShape[] {
  const { cols } = shapes[0].layout;
  const other = shapes.findIndex(({ layout }) => layout.cols !== cols);
  if (other >= 0)
    throw outOfRange(`${name}[${other}].cols`, `as in the first matrix (${cols})`, shapes[other].layout.cols);
  const leader = leaderOf(shapes).layout;
  return shapes.map((shape) => ({ ...shape, leader }));
}

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

function run(
  runtime: Runtime,
  [{ activations }]: MatmulShape[],
  { x, targets }: { x: Operand; targets: Target[] },
): void {
  const live = targets.filter(({ shape }) => !isEmpty(shape));
  if (activations === 'f32') for (const target of live) multiplyFloats(runtime, x, target);
  else for (const group of groupsOf(live, ({ shape }) => shape, runtime.forms)) multiplyIntegers(runtime, x, group);
}

function work(shapes: MatmulShape[], forms: Forms): Work {
  const live = shapes.filter((shape) => !isEmpty(shape));
  if (shapes[0].activations === 'f32') return totalWork(live.map(floatWork));
  const preparing = groupsOf(live, (shape) => shape, forms).map(([first]) => preparingWork(first, forms));
  return totalWork([...preparing, ...live.map((shape) => multiplyingWork(shape, forms))]);
}

export const MATMUL_EACH: OperationModel<MatmulEachQuery, MatmulShape[], { x: Operand; targets: Target[] }> = {
  name: 'matmulEach',
  shapeOf(query) {
    const { matrices, ...shared } = checkOptions(
      query,
      ['m', 'matrices', 'activations', 'dialect', 'perTensor'],
      'shape',
    );
    const shapes = checkList('matrices', matrices, 'weight shapes').map((matrix, i) =>
      MATMUL.shapeOf({ ...checkOptions(matrix, ['rows', ...FORMAT_KEYS, 'bias'], `matrices[${i}]`), ...shared }),
    );
    return joinShapes('matrices', shapes);
  },
  logical: (shapes) => ({
    core: sum(shapes.map((shape) => MATMUL.logical(shape).core)),
    bias: sum(shapes.map((shape) => MATMUL.logical(shape).bias!)),
  }),
  bytes(shapes) {
    const repeatedReads = Math.max(0, shapes.filter((shape) => !isEmpty(shape)).length - 1);
    return sum(shapes.map((shape) => MATMUL.bytes(shape))) - repeatedReads * 4 * shapes[0].m * shapes[0].layout.cols;
  },
  // Each has the name and the kernels of matmul's route for the first matrix that has any output.
  routes: MATMUL.routes.map(({ name, condition }, index) => ({
    name,
    condition,
    applies: (shapes, forms) => MATMUL.routes[index].applies?.(leaderOf(shapes), forms) ?? true,
    run,
    work,
  })),
};

declare module '../table.js' {
  interface Operations {
    /** `matmul` of one x by several matrices, with the same bits. x is quantized once, and the threads are woken once. */
    matmulEach<Out extends Floats = Float32Array>(
      x: Floats,
      w: readonly PackedMatrix[],
      options?: MatmulEachOptions & { out?: readonly Out[] },
    ): NoInfer<Out>[];
  }
}

export function matmulEach(
  runtime: Runtime,
  x: Floats,
  w: readonly PackedMatrix[],
  options: MatmulEachOptions & { out?: readonly Floats[] } = {},
) {
  const { activations, dialect, bias, out } = checkOptions(options, [
    'activations',
    'dialect',
    'perTensor',
    'bias',
    'out',
  ]);
  const input = operand(runtime, 'x', x, 'f32');
  const matrices = Array.from(checkList('w', w, 'PackedMatrix'), (matrix, i) =>
    checkMatrix(runtime, `w[${i}]`, matrix),
  );
  if (bias !== undefined) checkLength('bias', checkList('bias', bias, 'arrays').length, w.length, 'w.length');
  if (out !== undefined) checkLength('out', checkList('out', out, 'arrays').length, w.length, 'w.length');
  const m = countRows('x', input.length, matrices[0].cols, 'w[0].cols');
  const shapes = matrices.map(({ layout }, i) =>
    matmulShapeOf(m, layout, activations, dialect, bias?.[i] !== undefined, options.perTensor),
  );
  const targets = joinShapes('w', shapes).map((shape, i): Target => {
    const { rows } = shape.layout;
    return {
      shape,
      w: recordOf(matrices[i]),
      bias: shape.bias ? sized(runtime, `bias[${i}]`, bias![i], 'f32', rows, "its matrix's rows") : undefined,
      out: output(runtime, out?.[i], 'f32', m * rows, "rows of x × its matrix's rows", `out[${i}]`),
    };
  });
  for (const target of targets) {
    target.out.checkApart(input);
    for (const other of targets) {
      target.out.checkApart(other.bias);
      if (other !== target) target.out.checkApart(other.out);
    }
  }
  perform(runtime, MATMUL_EACH, shapes, { x: input, targets });
  return targets.map((target) => target.out.result(runtime));
}
