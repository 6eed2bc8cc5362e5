// Tiny decoders, written as onnxruntime-genai's builder and Optimum write theirs.
import { int64 } from './feeds.js';
import { CODES, GraphBuilder } from './graphs.js';

const [VOCABULARY, HEADS, KV_HEADS, HEAD_DIM, LAYERS, POSITIONS] = [32, 4, 2, 16, 2, 200];
const WIDTH = HEADS * HEAD_DIM;

function start() {
  const g = new GraphBuilder();
  const [ids, mask] = ['input_ids', 'attention_mask'].map((name) =>
    g.input(name, 'int64', ['batch', `${name}_length`]),
  );
  const cacheOf = (kind, layer) => ['key', 'value'].map((side) => `${kind}.${layer}.${side}`);
  const layers = Array.from({ length: LAYERS }, (_, layer) => ({
    past: cacheOf('past_key_values', layer).map((name) =>
      g.input(name, 'float32', ['batch', KV_HEADS, 'past', HEAD_DIM]),
    ),
    present: cacheOf('present', layer),
  }));
  return { g, ids, mask, layers, finish: () => g.model(['logits', ...layers.flatMap(({ present }) => present)]) };
}

export function builderDecoder({ level = 0, packed = true, ...attention } = {}) {
  const { g, ids, mask, layers, finish } = start();
  const weights = (rows) => [
    g.constant(g.bytes([rows, WIDTH / 32, 16])),
    g.constant(g.noise([rows, WIDTH / 32], 0.05)),
  ];
  const linear = (x, N, w = weights(N), outputs) =>
    g.op('MatMulNBits', [x, ...w], { K: WIDTH, N, block_size: 32, accuracy_level: level }, outputs);
  const toInt32 = (x) => g.op('Cast', [x], { to: CODES.int32 });
  const lengths = [
    toInt32(g.op('Sub', [g.op('ReduceSum', [mask, [1]], { keepdims: 0 }), [1]])),
    toInt32(g.op('Gather', [g.op('Shape', [mask]), int64([1], [])])),
  ];
  const angles = g.noise([POSITIONS, HEAD_DIM / 2], 3);
  const tables = [Math.cos, Math.sin].map((f) => g.constant({ ...angles, data: angles.data.map(f) }));
  const table = weights(VOCABULARY);
  let x = g.op('GatherBlockQuantized', [g.op('Reshape', [table[0], [VOCABULARY, WIDTH / 2]]), ids, table[1]], {
    block_size: 32,
  });
  for (const { past, present } of layers) {
    const normed = g.op('SimplifiedLayerNormalization', [x, g.noise([WIDTH])]);
    const qkv = packed
      ? [linear(normed, WIDTH + 2 * KV_HEADS * HEAD_DIM), '', '']
      : [HEADS, KV_HEADS, KV_HEADS].map((heads) => linear(normed, heads * HEAD_DIM));
    const settings = { num_heads: HEADS, kv_num_heads: KV_HEADS, do_rotary: 1, ...attention };
    const [mixed] = g.op('GroupQueryAttention', [...qkv, ...past, ...lengths, ...tables], settings, [true, ...present]);
    const [h, , , sum] = g.op('SkipSimplifiedLayerNormalization', [x, linear(mixed, WIDTH), g.noise([WIDTH])], {}, [
      true,
      '',
      '',
      true,
    ]);
    const gate = linear(h, WIDTH);
    x = g.op('Add', [
      sum,
      linear(g.op('Mul', [g.op('Mul', [gate, g.op('Sigmoid', [gate])]), linear(h, WIDTH)]), WIDTH),
    ]);
  }
  linear(x, VOCABULARY, table, ['logits']);
  return finish();
}

/** Everything is spelt out. `hidden` is what the mask adds to the score of a key that it hides. */
export function optimumDecoder({ hidden = -3.4028234663852886e38, softcap, slopes } = {}) {
  const { g, ids, mask, layers, finish } = start();
  const positions = g.input('position_ids', 'int64', ['batch', 'input_ids_length']);
  const linear = (x, rows) => g.op('MatMul', [x, g.noise([WIDTH, rows], 0.2)]);
  const sizeOf = (x, axis) => g.op('Gather', [g.op('Shape', [x]), int64([axis], [])]);
  const unsqueeze = (x, ...axes) => g.op('Unsqueeze', [x, axes]);
  const range = (from, to) => g.op('Range', [from, to, int64([1], [])]);
  const [queries, keys] = [
    range(sizeOf(layers[0].past[0], 2), sizeOf(mask, 1)),
    range(int64([0], []), sizeOf(mask, 1)),
  ];
  const isSeen = g.op('And', [
    g.op('LessOrEqual', [keys, unsqueeze(queries, 1)]),
    unsqueeze(g.op('Cast', [mask], { to: CODES.bool }), 1, 2),
  ]);
  const angles = g.op('Mul', [
    unsqueeze(g.op('Cast', [positions], { to: CODES.float32 }), 1, 3),
    g.noise([HEAD_DIM / 2]),
  ]);
  const [cos, sin] = ['Cos', 'Sin'].map((op) => g.op(op, [g.op('Concat', [angles, angles], { axis: -1 })]));
  const rotate = (x) => {
    const [low, high] = [0, HEAD_DIM / 2].map((from) => g.op('Slice', [x, [from], [from + HEAD_DIM / 2], [3]]));
    return g.op('Add', [
      g.op('Mul', [x, cos]),
      g.op('Mul', [g.op('Concat', [g.op('Neg', [high]), low], { axis: -1 }), sin]),
    ]);
  };
  const repeat = (x) =>
    g.op('Reshape', [g.op('Expand', [unsqueeze(x, 2), [1, 1, HEADS / KV_HEADS, 1, 1]]), [0, HEADS, -1, HEAD_DIM]]);

  const table = g.constant(g.noise([VOCABULARY, WIDTH]));
  let x = g.op('Gather', [table, ids]);
  for (const { past, present } of layers) {
    const rms = g.op('Sqrt', [g.op('Add', [g.op('ReduceMean', [g.op('Pow', [x, 2]), [-1]]), 1e-6])]);
    const normed = g.op('Mul', [g.noise([WIDTH]), g.op('Mul', [x, g.op('Div', [1, rms])])]);
    const [q, k, v] = [HEADS, KV_HEADS, KV_HEADS].map((heads) =>
      g.op('Transpose', [g.op('Reshape', [linear(normed, heads * HEAD_DIM), [0, 0, heads, HEAD_DIM]])], {
        perm: [0, 2, 1, 3],
      }),
    );
    [rotate(k), v].forEach((side, i) => g.op('Concat', [past[i], side], { axis: -2 }, [present[i]]));
    let scores = g.op('Div', [
      g.op('MatMul', [rotate(q), g.op('Transpose', [repeat(present[0])], { perm: [0, 1, 3, 2] })]),
      4,
    ]);
    if (softcap) scores = g.op('Mul', [g.op('Tanh', [g.op('Div', [scores, softcap])]), softcap]);
    if (slopes)
      scores = g.op('Add', [
        scores,
        g.op('Mul', [g.noise([HEADS, 1, 1]), g.op('Cast', [keys], { to: CODES.float32 })]),
      ]);
    let shares = g.op('Softmax', [g.op('Add', [scores, g.op('Where', [isSeen, 0, hidden])])]);
    if (hidden === -Infinity) shares = g.op('Where', [g.op('IsNaN', [shares]), 0, shares]);
    const mixed = g.op('Transpose', [g.op('MatMul', [shares, repeat(present[1])])], { perm: [0, 2, 1, 3] });
    x = g.op('Add', [x, linear(g.op('Reshape', [mixed, [0, 0, WIDTH]]), WIDTH)]);
  }
  g.op('MatMul', [x, g.op('Transpose', [table])], {}, ['logits']);
  return finish();
}
