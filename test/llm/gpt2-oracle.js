// A tiny random GPT-2 as transformers saves it, and its forward pass in float64.
import { seededNumbers, TOKENS } from '../support/models.js';

const [WIDTH, HEADS, LAYERS, POSITIONS, EPS] = [64, 4, 2, 32, 1e-5];

export function tinyGpt2() {
  const shapes = { 'wte.weight': [TOKENS.length, WIDTH], 'wpe.weight': [POSITIONS, WIDTH] };
  const add = (name, ...shape) =>
    Object.assign(shapes, { [`${name}.weight`]: shape, [`${name}.bias`]: shape.slice(-1) });
  for (let layer = 0; layer < LAYERS; layer++) {
    shapes[`h.${layer}.attn.bias`] = [1, 1, POSITIONS, POSITIONS];
    for (const name of ['ln_1', 'ln_2']) add(`h.${layer}.${name}`, WIDTH);
    add(`h.${layer}.attn.c_attn`, WIDTH, 3 * WIDTH);
    add(`h.${layer}.attn.c_proj`, WIDTH, WIDTH);
    add(`h.${layer}.mlp.c_fc`, WIDTH, 4 * WIDTH);
    add(`h.${layer}.mlp.c_proj`, 4 * WIDTH, WIDTH);
  }
  add('ln_f', WIDTH);
  const next = seededNumbers(1);
  const tensors = Object.entries(shapes).map(([name, shape]) => {
    const draw = () => +/ln_.\.weight/.test(name) + next() / 4;
    return [
      `transformer.${name}`,
      { shape, values: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, draw) },
    ];
  });
  const sizes = { n_embd: WIDTH, n_head: HEADS, n_layer: LAYERS, n_positions: POSITIONS, vocab_size: TOKENS.length };
  return { config: { model_type: 'gpt2', ...sizes, layer_norm_epsilon: EPS }, tensors: Object.fromEntries(tensors) };
}

const sum = (values) => values.reduce((a, b) => a + b);
const plus = (a, b) => a.map((value, i) => value + b[i]);
const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
const gelu = (x) => (x / 2) * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));

/** `rows` are the query, key and value of each token so far, side by side. */
function attend(rows) {
  const size = WIDTH / HEADS;
  return Array.from({ length: WIDTH }, (_, i) => {
    const head = (row, part) => row.slice(part * WIDTH + i - (i % size)).slice(0, size);
    const powers = rows.map((row) => Math.exp(dot(head(rows.at(-1), 0), head(row, 1)) / Math.sqrt(size)));
    return sum(rows.map((row, key) => powers[key] * row[2 * WIDTH + i])) / sum(powers);
  });
}

export function gpt2Logits({ tensors }, ids) {
  const valuesOf = (name) => tensors[`transformer.${name}`].values;
  const rowOf = (name, row) => [...valuesOf(name).subarray(row * WIDTH, (row + 1) * WIDTH)];
  function linear(name, x) {
    const [weight, bias] = [valuesOf(`${name}.weight`), [...valuesOf(`${name}.bias`)]];
    return bias.map((term, out) => term + sum(x.map((value, i) => value * weight[i * bias.length + out])));
  }
  function norm(name, x) {
    const centred = x.map((value) => value - sum(x) / WIDTH);
    const deviation = Math.sqrt(dot(centred, centred) / WIDTH + EPS);
    return centred.map((value, i) => (value / deviation) * valuesOf(`${name}.weight`)[i] + valuesOf(`${name}.bias`)[i]);
  }
  const history = Array.from({ length: LAYERS }, () => []);
  return ids.flatMap((id, position) => {
    let x = plus(rowOf('wte.weight', id), rowOf('wpe.weight', position));
    history.forEach((rows, layer) => {
      rows.push(linear(`h.${layer}.attn.c_attn`, norm(`h.${layer}.ln_1`, x)));
      x = plus(x, linear(`h.${layer}.attn.c_proj`, attend(rows)));
      const wide = linear(`h.${layer}.mlp.c_fc`, norm(`h.${layer}.ln_2`, x));
      x = plus(x, linear(`h.${layer}.mlp.c_proj`, wide.map(gelu)));
    });
    const hidden = norm('ln_f', x);
    return TOKENS.map((_, token) => dot(hidden, rowOf('wte.weight', token)));
  });
}
