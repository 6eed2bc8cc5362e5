// Seeded graphs of views, broadcasts and patterns that fuse, against onnxruntime-web. Each runs several times, with shapes and
// values that change or stay, so that buffers and plans are reused in every way.
import { expect, test } from 'vitest';
import { int64 } from './feeds.js';
import { CODES, expectAsPeer, GraphBuilder } from './graphs.js';

/** The size of the first axis, which differs from run to run. */
const OPEN = 'n';
const isFixed = (size) => size !== OPEN;

/** Each takes a value, and gives a new one or nothing. `any` picks an earlier value that satisfies a test. */
function movesOf(g, any) {
  const { random } = g;
  const same = (name, { dims }) => ({ name, dims });
  const axisOf = ({ dims }) => random.integer(0, dims.length - 1);
  const fits = (x) => (y) =>
    y.dims.length <= x.dims.length && y.dims.every((size, i) => [1, x.dims.at(i - y.dims.length)].includes(size));
  const constantFor = ({ dims }) =>
    g.noise(
      dims.slice(random.integer(0, dims.length)).map((size) => (isFixed(size) && random.next() < 0.6 ? size : 1)),
    );
  const partnerOf = (x) => (random.next() < 0.6 ? any(fits(x)).name : constantFor(x));
  const either = (op, a, b) => g.op(op, random.next() < 0.5 ? [a, b] : [b, a]);
  const mean = (x, axis) => g.op('ReduceMean', [x, [axis]]);
  const root = (x, axis) =>
    g.op('Sqrt', [either('Add', mean(random.next() < 0.5 ? g.op('Pow', [x, 2]) : g.op('Mul', [x, x]), axis), 0.1)]);
  const lastOrAny = (x) => (random.next() < 0.7 ? -1 : axisOf(x));
  const swapped = (x) =>
    g.op('Transpose', [x.name], { perm: [...x.dims.keys()].toSpliced(-2, 2, x.dims.length - 1, x.dims.length - 2) });
  return [
    (x) => same(either(random.pick(['Add', 'Sub', 'Mul', 'Max', 'Min']), x.name, partnerOf(x)), x),
    (x) => same(either(random.pick(['Add', 'Sub']), x.name, partnerOf(x)), x),
    (x) => same(g.op('Div', [partnerOf(x), g.op('Add', [g.op('Abs', [x.name]), 1])]), x),
    (x) => same(g.op(random.pick(['Tanh', 'Sigmoid', 'Relu', 'Neg', 'Erf', 'Identity', 'Cos']), [x.name]), x),
    (x) => same(g.op('Softmax', [x.name], { axis: axisOf(x) }), x),
    (x) => same(g.op('Where', [g.op('Greater', [constantFor(x), 0]), x.name, partnerOf(x)]), x),
    (x) => {
      const perm = [...x.dims.keys()]
        .map((axis) => [random.next(), axis])
        .sort(([a], [b]) => a - b)
        .map(([, axis]) => axis);
      return { name: g.op('Transpose', [x.name], { perm }), dims: perm.map((axis) => x.dims[axis]) };
    },
    (x, axis = axisOf(x), size = x.dims[axis]) => {
      if (!isFixed(size)) return undefined;
      const [from, stride] = [random.integer(0, size - 1), random.pick([1, 2, -1, -2])];
      const name = g.op('Slice', [x.name, [from], [stride * 100], [axis], [stride]]);
      return { name, dims: x.dims.with(axis, Math.ceil((stride > 0 ? size - from : from + 1) / Math.abs(stride))) };
    },
    (x, axis = axisOf(x)) => {
      if (!isFixed(x.dims[axis]) || x.dims[axis] > 20) return undefined;
      const y = any(
        ({ dims }) =>
          dims.length === x.dims.length && isFixed(dims[axis]) && `${dims.with(axis, 0)}` === `${x.dims.with(axis, 0)}`,
      );
      return { name: g.op('Concat', [x.name, y.name], { axis }), dims: x.dims.with(axis, x.dims[axis] + y.dims[axis]) };
    },
    (x, axis = axisOf(x)) => {
      const pair = x.dims.slice(axis, axis + 2);
      if (pair.length < 2 || !pair.every(isFixed)) return undefined;
      const dims = x.dims.toSpliced(
        axis,
        2,
        ...(x.dims.length > 2 && random.next() < 0.5 ? [pair[0] * pair[1]] : pair.reverse()),
      );
      return { name: g.op('Reshape', [x.name, dims.map((size) => (isFixed(size) ? size : -1))]), dims };
    },
    (x, axis = axisOf(x)) => {
      if (x.dims.length > 3) return undefined;
      const dims = x.dims.toSpliced(axis, 0, 2);
      return {
        name: g.op('Expand', [g.op('Unsqueeze', [x.name, [axis]]), dims.map((_, i) => (i === axis ? 2 : 1))]),
        dims,
      };
    },
    (x, axis = axisOf(x)) => ({ name: mean(x.name, axis), dims: x.dims.with(axis, 1) }),
    (x, axis = axisOf(x)) => ({ name: g.op('Gather', [x.name, [0, -1, 0]], { axis }), dims: x.dims.with(axis, 3) }),
    (x) => same(g.op('Reshape', [g.op('Flatten', [x.name]), g.op('Shape', [x.name])]), x),
    (x, cols = x.dims.at(-1), rows = random.integer(1, 20)) => {
      if (!isFixed(cols)) return undefined;
      const product = () => g.op('MatMul', [x.name, g.noise([cols, rows], 1 / Math.sqrt(cols))]);
      const y = random.next() < 0.6 ? product() : g.op('Sub', [product(), either('Add', product(), g.noise([rows]))]);
      return { name: random.next() < 0.6 ? either('Add', y, g.noise([rows])) : y, dims: x.dims.with(-1, rows) };
    },
    (x) =>
      isFixed(x.dims.at(-2)) &&
      x.dims.at(-2) < 20 && {
        name: g.op('MatMul', [g.op('Tanh', [x.name]), swapped(x)]),
        dims: x.dims.with(-1, x.dims.at(-2)),
      },
    (x, axis = lastOrAny(x)) => {
      const centred = random.next() < 0.5 ? g.op('Sub', [x.name, mean(x.name, axis)]) : x.name;
      const scaled = either(
        'Mul',
        g.op('Div', [centred, root(centred, random.next() < 0.8 ? axis : axisOf(x))]),
        partnerOf(x),
      );
      return same(random.next() < 0.5 ? either('Add', scaled, constantFor(x)) : scaled, x);
    },
    (x) => {
      const odd = g.op('Erf', [g.op('Div', [x.name, random.pick([Math.SQRT2, Math.SQRT2, 1.4])])]);
      const gelu = either('Mul', either('Mul', x.name, either('Add', odd, 1)), 0.5);
      return same(random.next() < 0.3 ? gelu : either('Mul', gelu, partnerOf(x)), x);
    },
    (x) => same(either('Mul', either('Mul', x.name, g.op('Sigmoid', [x.name])), partnerOf(x)), x),
    (x) => {
      const [k, v] = [0, 1].map(() => any(({ dims }) => `${dims}` === `${x.dims}`));
      const scores = g.op(random.pick(['Mul', 'Div']), [
        g.op('MatMul', [g.op('Tanh', [x.name]), swapped(k)]),
        random.pick([0.7, -2]),
      ]);
      const biased =
        random.next() < 0.7 ? either('Add', scores, constantFor({ dims: x.dims.with(-1, x.dims.at(-2)) })) : scores;
      return same(g.op('MatMul', [g.op('Softmax', [biased], { axis: random.pick([-1, -1, -1, -2]) }), v.name]), x);
    },
  ];
}

function randomCase(seed) {
  const g = new GraphBuilder(seed);
  const { random } = g;
  const dims = [OPEN, ...Array.from({ length: random.integer(1, 3) }, () => random.integer(1, 6))];
  const values = ['a', 'b'].map((name) => ({ name: g.input(name, 'float32', dims), dims }));
  values.push({ name: g.op('Cast', [g.input('c', 'int64', dims)], { to: CODES.float32 }), dims });
  const moves = movesOf(g, (holds) => random.pick(values.filter(holds)));
  while (values.length < 22) {
    const next = random.pick(moves)(random.pick(random.next() < 0.7 ? values.slice(-3) : values));
    if (next) values.push(next);
  }
  const outputs = [...new Set([...values.slice(-3), random.pick(values.slice(3))].map(({ name }) => name))];
  const feedSets = [3, 3, 3, 3, 1, 1, 7, 3].map((rows, run) => {
    const sizes = dims.with(0, rows);
    const [a, b] = [g.noise(sizes), g.noise(sizes)];
    return {
      a,
      b,
      c: int64(
        Array.from(a.data, (_, i) => ((i + (run >> 1)) % 3) - 1),
        sizes,
      ),
    };
  });
  // A value that cancels to nearly nothing has no size to measure an error by.
  return { model: g.model(outputs.map((name) => g.op('Add', [name, 3]))), feedSets };
}

test('random graphs agree with ONNX Runtime, and reach every fusion of floats', async () => {
  const seen = new Set();
  for (let seed = 1; seed <= 120; seed++) {
    const { model, feedSets } = randomCase(seed);
    const { operators, routes } = await expectAsPeer(model, feedSets, { tolerance: 1e-4, label: `seed ${seed}` });
    for (const name of [...operators, ...routes]) seen.add(name.split(' ')[0]);
  }
  const fused = ['LayerNorm', 'RmsNorm', 'Gelu', 'GeGlu', 'SwiGlu', 'Attention'];
  const kernels = [
    'attention',
    'batchMatmul',
    'combine',
    'geglu',
    'layerNorm',
    'matmulEach',
    'rearrange',
    'rmsNorm',
    'swiglu',
  ];
  expect([...fused, ...kernels].filter((name) => !seen.has(name))).toEqual([]);
});
