// What ONNX's own node tests do not reach: packed weights, ONNX Runtime's operators, and branches.
import { describe, expect, test } from 'vitest';
import { float32, int64 } from './feeds.js';
import { CODES, expectAsPeer, GraphBuilder, kernels, open } from './graphs.js';

/** `build` gives the outputs of a graph of x, which is [batch, tokens, cols]. */
function check(cols, build, options) {
  const g = new GraphBuilder(cols);
  const outputs = [build(g, g.input('x', 'float32', ['batch', 'tokens', cols]))].flat();
  const feedSets = [
    [2, 5],
    [2, 5],
    [1, 1],
    [1, 9],
  ].map((sizes) => ({ x: g.noise([...sizes, cols]) }));
  return expectAsPeer(g.model(outputs), feedSets, options);
}

const nibbles = (g, type, dims) =>
  g.bytes(dims, type, Math.ceil(dims.reduce((a, b) => a * b, 1) / (type.endsWith('4') ? 2 : 1)));

describe('weights are packed', () => {
  test.each([
    ['int4', 96, [3, 23], false, { axis: 0, block_size: 32 }],
    ['uint4', 71, [3, 23], true, { axis: 0, block_size: 32 }],
    ['uint4', 64, [1, 23], false, { axis: -2, block_size: 64 }],
    ['int4', 33, [23], true, { axis: 1 }],
    ['int8', 40, [23], false, { axis: 1 }],
    ['uint8', 40, [], true, {}],
  ])('from QDQ codes of %s with %d columns and scales %j', async (type, cols, scaleDims, hasZeros, attributes) => {
    const { routes } = await check(cols, (g, x) => {
      const inputs = [
        nibbles(g, type, [cols, 23]),
        g.noise(scaleDims, 0.1),
        ...(hasZeros ? [nibbles(g, type, scaleDims)] : []),
      ];
      return g.op('MatMul', [x, g.op('DequantizeLinear', inputs, attributes)]);
    });
    expect(routes).toEqual(['matmul f32-tile']);
  });

  test('from the transpose of a quantized table, as Optimum ties a head', async () => {
    const weights = (g) =>
      g.op('DequantizeLinear', [g.op('Transpose', [g.bytes([23, 40])]), g.noise([23]), g.bytes([23])]);
    expect((await check(40, (g, x) => g.op('MatMul', [x, weights(g)]))).routes).toEqual(['matmul f32-tile']);
  });

  test('but not from codes whose blocks cross outputs, which still give the right answer', async () => {
    const { routes } = await check(8, (g, x) =>
      g.op('MatMul', [
        x,
        g.op('DequantizeLinear', [nibbles(g, 'int4', [8, 64]), g.noise([8, 2])], { axis: 1, block_size: 32 }),
      ]),
    );
    expect(routes).toEqual(['batchMatmul simd']);
  });

  test.each([
    ['int8', [23]],
    ['uint8', []],
  ])('from dynamic quantization to %s, which has one scale for all of its input', async (type, dims) => {
    const { routes } = await check(40, (g, x) => {
      const [codes, scale, zero] = g.op('DynamicQuantizeLinear', [x], {}, [true, true, true]);
      return [0, 1].map(() => {
        const sums = g.op('MatMulInteger', [codes, g.bytes([40, 23], type), zero, g.bytes(dims, type)]);
        const y = g.op('Mul', [g.op('Cast', [sums], { to: CODES.float32 }), g.op('Mul', [scale, g.noise(dims, 0.1)])]);
        return g.op('Add', [g.noise([23]), y]);
      });
    });
    expect(routes).toEqual([expect.stringMatching(/^matmulEach int8-row/)]);
  });

  test.each([2, 4, 8])('from MatMulNBits of %d bits, with zero points and a bias', async (bits) => {
    const inputs = (g) => [
      g.bytes([19, 3, 4 * bits]),
      g.noise([19 * 3], 0.1),
      g.bytes([19 * Math.ceil((3 * bits) / 8)]),
      '',
      g.noise([19]),
    ];
    const { routes } = await check(70, (g, x) =>
      g.op('MatMulNBits', [x, ...inputs(g)], { K: 70, N: 19, bits, block_size: 32 }),
    );
    expect(routes).toEqual(['matmul f32-tile']);
  });

  test.each([
    ['floats', (g, ids) => g.op('Gather', [g.noise([21, 7]), ids])],
    ['bytes', (g, ids) => g.op('DequantizeLinear', [g.op('Gather', [g.bytes([21, 7]), ids]), 0.1, g.bytes([])])],
    [
      'blocks',
      (g, ids) =>
        g.op('GatherBlockQuantized', [g.bytes([21, 32]), ids, g.noise([21, 4]), g.bytes([21, 2])], { block_size: 16 }),
    ],
    [
      'int4',
      (g, ids) =>
        g.op(
          'GatherBlockQuantized',
          [nibbles(g, 'int4', [21, 40]), ids, g.noise([21, 3]), nibbles(g, 'int4', [21, 3])],
          { block_size: 16 },
        ),
    ],
  ])('from a table of %s', async (_, build) => {
    const g = new GraphBuilder();
    const model = g.model([build(g, g.input('ids', 'int64', ['count']))]);
    expect((await expectAsPeer(model, [{ ids: int64([20, 0, -2, 5]) }])).routes).toEqual(['gather simd']);
    await expect((await open(model)).run({ ids: int64([21]) })).rejects.toThrow(
      /an index must be from -21 to 20, got 21/,
    );
  });

  test.each([
    [
      'Gemm',
      (g, x) => g.op('Gemm', [g.op('Flatten', [x], { axis: 2 }), g.noise([4000, 70]), g.noise([4000])], { transB: 1 }),
    ],
    ['MatMul', (g, x) => g.op('MatMul', [x, g.noise([70, 4000])])],
    [
      'QDQ',
      (g, x) => g.op('MatMul', [x, g.op('DequantizeLinear', [g.bytes([70, 9000]), g.noise([9000]), g.bytes([9000])])]),
    ],
  ])('in several slabs for %s', (_, build) => check(70, build));
});

test.each([
  ['BiasGelu', (g, x) => g.op('BiasGelu', [x, g.noise([32])])],
  ['FastGelu', (g, x) => g.op('FastGelu', [x, g.noise([32])])],
  ['QuickGelu', (g, x) => g.op('QuickGelu', [x], { alpha: 1.3 })],
  ['Gelu', (g, x) => g.op('ms.Gelu', [x])],
  [
    'SimplifiedLayerNormalization',
    (g, x) => g.op('SimplifiedLayerNormalization', [x, g.noise([32])], { epsilon: 0.1 }),
  ],
  ...[3, 2].map((count) => {
    const op = count === 3 ? 'SkipLayerNormalization' : 'SkipSimplifiedLayerNormalization';
    const rows = (g) => Array.from({ length: count }, () => g.noise([32]));
    return [
      op,
      (g, x) => g.op(op, [x, g.op('Sin', [x]), ...rows(g)], { epsilon: 0.1 }, [true, '', '', true]).filter(Boolean),
    ];
  }),
  [
    'RotaryEmbedding',
    (g, x) => g.op('ms.RotaryEmbedding', [x, [2], g.noise([20, 8]), g.noise([20, 8])], { interleaved: 1 }),
  ],
  [
    'RotaryEmbedding of a part',
    (g, x) =>
      g.op('ms.RotaryEmbedding', [x, [0], g.noise([20, 4]), g.noise([20, 4])], {
        num_heads: 2,
        rotary_embedding_dim: 8,
      }),
  ],
  [
    'MultiHeadAttention',
    (g, x) =>
      g.op('MultiHeadAttention', [x, g.op('Sin', [x]), g.op('Cos', [x]), g.noise([96])], {
        num_heads: 4,
        unidirectional: 1,
      }),
  ],
])("ONNX Runtime's %s agrees with it", (_, build) => check(32, build));

test('MultiHeadAttention takes a past, padding and a bias', async () => {
  const g = new GraphBuilder();
  const shapes = {
    q: [2, 3, 32],
    k: [2, 3, 32],
    v: [2, 3, 32],
    bias: [1, 4, 3, 5],
    pastK: [2, 4, 2, 8],
    pastV: [2, 4, 2, 8],
  };
  for (const [name, dims] of Object.entries(shapes)) g.input(name, 'float32', dims);
  const padding = { type: 'int32', dims: [2, 5], data: Int32Array.of(1, 1, 1, 1, 1, 0, 1, 1, 1, 0) };
  const outputs = g.op(
    'MultiHeadAttention',
    ['q', 'k', 'v', '', padding, 'bias', 'pastK', 'pastV'],
    { num_heads: 4, scale: 0.5 },
    [true, true, true],
  );
  await expectAsPeer(
    g.model(outputs),
    [0, 1].map(() => Object.fromEntries(Object.entries(shapes).map(([name, dims]) => [name, g.noise(dims)]))),
  );
});

test.each(['lengths', 'flags'])("an encoder from ONNX Runtime's optimizer runs, with a mask of %s", async (kind) => {
  const g = new GraphBuilder();
  const [ids, segments, mask] = ['ids', 'segments', 'mask'].map((name) => g.input(name, 'int32', ['batch', 'tokens']));
  const constants = [[20, 32], [8, 32], [2, 32], [32], [32]].map((dims) => g.noise(dims));
  const [x, lengths] = g.op('EmbedLayerNormalization', [ids, segments, ...constants, mask], {}, [true, true]);
  const y = g.op('ms.Attention', [x, g.noise([32, 96], 0.3), g.noise([96]), kind === 'flags' ? mask : lengths], {
    num_heads: 4,
  });
  const int32 = (...data) => ({ type: 'int32', dims: [2, 3], data: Int32Array.from(data) });
  const feeds = { ids: int32(5, 19, 2, 7, 0, 0), segments: int32(0, 1, 1, 0, 0, 0), mask: int32(1, 1, 1, 1, 1, 0) };
  await expectAsPeer(g.model([y, [lengths, 'int32']]), [feeds, feeds, { ...feeds, mask: int32(1, 0, 0, 1, 1, 1) }]);
});

test('GroupQueryAttention takes positions and a bias', async () => {
  const g = new GraphBuilder();
  const shapes = { qkv: [2, 1, 128], pastK: [2, 2, 4, 16], pastV: [2, 2, 4, 16], bias: [2, 1, 1, 5] };
  for (const [name, dims] of Object.entries(shapes)) g.input(name, 'float32', dims);
  const int32 = (dims, ...values) => ({ type: 'int32', dims, data: Int32Array.from(values) });
  const inputs = [
    'qkv',
    '',
    '',
    'pastK',
    'pastV',
    int32([2], 4, 2),
    int32([], 5),
    g.noise([9, 8]),
    g.noise([9, 8]),
    int64([7, 1], [2, 1]),
    'bias',
  ];
  const outputs = g.op('GroupQueryAttention', inputs, { num_heads: 4, kv_num_heads: 2, do_rotary: 1 }, [
    true,
    true,
    true,
  ]);
  await expectAsPeer(
    g.model(outputs),
    [0, 1].map(() => Object.fromEntries(Object.entries(shapes).map(([name, dims]) => [name, g.noise(dims)]))),
  );
});

test('a query that sees no key gives NaN, unless the graph says otherwise', async () => {
  const g = new GraphBuilder();
  const x = g.input('x', 'float32', [1, 2, 2]);
  const scores = g.op('Add', [g.op('MatMul', [x, x]), float32([0, -Infinity, -Infinity, -Infinity], [2, 2])]);
  const y = g.op('MatMul', [g.op('Softmax', [scores]), x]);
  const outputs = await (await open(g.model([y]))).run({ x: float32([1, 2, 3, 4], [1, 2, 2]) });
  expect([...outputs[y].data]).toEqual([1, 2, NaN, NaN]);
});

test('both branches of an If share weights, and read values from outside', async () => {
  const g = new GraphBuilder();
  const [x, w] = [g.op('Tanh', [g.input('x', 'float32', ['n', 64])]), g.constant(g.noise([64, 512]))];
  const [then_branch, else_branch] = ['Neg', 'Relu'].map((op) => {
    const inner = new GraphBuilder(1, op);
    return inner.graph([inner.op(op, [inner.op('MatMul', [x, w])]), inner.op('Identity', [x])]);
  });
  const [y, z] = g.op('If', [g.input('flag', 'bool', [1])], { then_branch, else_branch }, [true, true]);
  const model = g.model([g.op('Sigmoid', [y]), g.op('Add', [z, x])]);
  const before = kernels.memoryUsage().usedBytes;
  await open(model);
  expect(kernels.memoryUsage().usedBytes - before).toBeLessThan(1.1 * 64 * 512 * 4);
  await expectAsPeer(
    model,
    [1, 1, 1, 0, 0, 1, 0].map((flag) => ({
      x: g.noise([3, 64]),
      flag: { type: 'bool', dims: [1], data: Uint8Array.of(flag) },
    })),
  );
});

test('half floats are taken and given, and a cast to them rounds', async () => {
  const g = new GraphBuilder();
  const narrowed = g.op('Cast', [g.input('x', 'float32', [2])], { to: CODES.float16 });
  const [sum, widened] = [
    g.op('Add', [narrowed, g.input('h', 'float16', [2])]),
    g.op('Cast', [narrowed], { to: CODES.float32 }),
  ];
  const session = await open(g.model([[sum, 'float16'], widened]));
  const outputs = await session.run({
    x: float32([1.0001, 1e6]),
    h: { type: 'float16', dims: [2], data: Uint16Array.of(0x4000, 0) },
  });
  expect([[...new Uint16Array(outputs[sum].data.buffer)], [...outputs[widened].data]]).toEqual([
    [0x4200, 0x7c00],
    [1, Infinity],
  ]);
});

test('integers past 2^53 are refused, and never rounded', async () => {
  const g = new GraphBuilder();
  const x = g.input('x', 'int64', [1]);
  const session = await open(g.model([[g.op('Mod', [g.op('Mul', [x, x]), [7]]), 'int64']]));
  await expect(session.run({ x: int64([2n ** 53n + 1n]) })).rejects.toThrow(/feeds.x.data must hold integers within/);
  await expect(session.run({ x: int64([2n ** 30n + 1n]) })).rejects.toThrow(/\(Mul\) failed: integers must be/);
  expect(Object.values(await session.run({ x: int64([-5]) }))[0].data).toEqual(BigInt64Array.of(4n));
});
