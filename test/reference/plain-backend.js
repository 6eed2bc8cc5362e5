// Kernels as a newcomer would write them, with every step rounded to one precision. They share no code with the
// reference. A wrong backend is this one with one of its STEPS replaced.

export const f32 = Math.fround;

/** Adding 1.5 times a large power of two leaves float64 no room for the bits that f16 lacks. */
const SHIFTERS = Float64Array.from({ length: 33 }, (_, zeros) => 1.5 * 2 ** (42 + Math.max(17 - zeros, -14)));

export function f16(value) {
  const size = Math.abs(value);
  if (!(size < 65520)) return value * Infinity;
  const shifter = SHIFTERS[Math.clz32(size * 2 ** 14)];
  return value + shifter - shifter;
}

/** Veltkamp's splitting keeps the top 8 of float64's 53 bits. */
export function bf16(value) {
  const scaled = value * (2 ** 45 + 1);
  return Number.isFinite(f32(value)) ? f32(scaled - (scaled - value)) : f32(value);
}

function range(length, at) {
  const values = new Array(length);
  for (let i = 0; i < length; i++) values[i] = at(i);
  return values;
}

const rowsOf = (values, cols) =>
  range(Math.ceil(values.length / cols), (row) =>
    range(Math.min(cols, values.length - row * cols), (i) => values[row * cols + i]),
  );
const clamp = (value, min, max) => Math.max(min, Math.min(max, value));
const largest = (values, start = -Infinity) => values.reduce((a, b) => Math.max(a, b), start);
const spanOf = (values) => [values.reduce((a, b) => Math.min(a, b), 0), largest(values, 0)];
const nearestEven = (value) => value + 1.5 * 2 ** 52 - 1.5 * 2 ** 52;
export const field = (bytes, i, bits) => (bytes[(i * bits) >> 3] >> ((i * bits) & 7)) & ((1 << bits) - 1);
export const blocksOf = (w) => Math.ceil(w.cols / w.blockSize);

function floats(rows) {
  const values = new Float32Array(rows.length * rows[0].length);
  rows.forEach((row, r) => row.forEach((value, i) => (values[r * row.length + i] = value)));
  return values;
}

function fromHalf(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  return (bits >> 15 ? -1 : 1) * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

/** Abramowitz and Stegun's formula 7.1.26, as in most GPU kernels. */
function erf(x) {
  const t = 1 / (1 + 0.3275911 * Math.abs(x));
  const series = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592].reduce(
    (sum, c) => (sum + c) * t,
    0,
  );
  return Math.sign(x) * (1 - series * Math.exp(-x * x));
}

export const STEPS = {
  code: (w, n, k) => field(w.data, n * blocksOf(w) * w.blockSize + k, w.bits),
  group: (w, k) => w.groupIndex?.[k] ?? Math.floor(k / w.blockSize),
  scale: (w, n, g) => (w.scales instanceof Uint16Array ? fromHalf : f32)(w.scales[n * blocksOf(w) + g]),
  offset: (w, n, g) => w.offsets?.[n * blocksOf(w) + g] ?? 0,
  zeroPoint(w, n, g) {
    if (w.zeroPoints instanceof Float32Array) return w.zeroPoints[n * blocksOf(w) + g];
    if (!w.zeroPoints) return 1 << (w.bits - 1);
    return field(w.zeroPoints, (n * w.zeroPoints.length * 8) / w.rows / w.bits + g, w.bits);
  },
  columns: (w) => w.cols,
  bias: (bias, n) => bias?.[n] ?? 0,
  activations: (activations) => activations,
  dialect: (dialect) => dialect,
  roundCode: nearestEven,
  pair: (i, half, interleaved) => (interleaved ? [2 * i, 2 * i + 1] : [i, i + half]),
  position: (token, { position, positions }) => positions?.[token] ?? position + token,
  angle: (position, i, { base, rotaryDim }) => position / base ** ((2 * i) / rotaryDim),
  lastKey: (query, queries, keys) => query + keys - queries,
  window: ({ window }) => window ?? Infinity,
  kvHead: (head, heads, kvHeads) => Math.floor((head * kvHeads) / heads),
  emptyRow: () => 0,
  softmaxShift: (row) => largest(row),
  square: (value) => f32(value * value),
  variance: (centred, _row, total) => total(centred.map((value) => f32(value * value))) / centred.length,
  approximate: (approximate) => approximate,
  isBetter: (value, best) => value > best,
  writeResidual: (residual, sums) => residual.set(sums),
  /** Sees the terms of every sum. */
  terms: (terms) => terms,
};

/** The orders in which kernels sum: in one accumulator, in interleaved lanes, in splits that are then added, or as a tree. */
export const ORDERS = {
  forwards: (terms, round) => terms.reduce((total, term) => round(total + term), 0),
  backwards: (terms, round) => terms.reduceRight((total, term) => round(total + term), 0),
  lanes(terms, round) {
    const totals = [0, 0, 0, 0, 0, 0, 0, 0];
    terms.forEach((term, i) => (totals[i % 8] = round(totals[i % 8] + term)));
    return ORDERS.forwards(totals, round);
  },
  splits: (terms, round) =>
    ORDERS.forwards(
      rowsOf(terms, 96).map((split) => ORDERS.forwards(split, round)),
      round,
    ),
  tree(terms, round) {
    if (terms.length < 2) return terms[0] ?? 0;
    const half = Math.ceil(terms.length / 2);
    return ORDERS.tree(
      range(half, (i) => round(terms[i] + (terms[i + half] ?? 0))),
      round,
    );
  },
};

function weightKernels({ steps, round, sum, factored }) {
  const weight = (w, n, k) => {
    if (!w.scales) return w.data[n * w.cols + k];
    const g = steps.group(w, k);
    const [code, scale, zeroPoint] = [steps.code(w, n, k), steps.scale(w, n, g), steps.zeroPoint(w, n, g)];
    if (factored) return round(round(code * scale) + round(steps.offset(w, n, g) - round(zeroPoint * scale)));
    return round(round(round(code - zeroPoint) * scale) + steps.offset(w, n, g));
  };
  const weightRow = (w, n) => range(w.cols, (k) => weight(w, n, k));

  /** The zero point comes off after each block's sum. Codes are scaled down first, to stay in the range of f16. */
  const factoredDot = (x, w, n) =>
    sum(
      rowsOf(x, w.blockSize).map((block, g) => {
        const unit = 2 ** w.bits;
        const products = sum(block.map((value, i) => round((value * steps.code(w, n, g * w.blockSize + i)) / unit)));
        const centred = round(products - round((steps.zeroPoint(w, n, g) / unit) * sum(block)));
        return round(round(centred * unit * steps.scale(w, n, g)) + round(steps.offset(w, n, g) * sum(block)));
      }),
    );

  const dot = (x, w, n) =>
    factored && w.scales && !w.groupIndex
      ? factoredDot(x, w, n)
      : sum(range(steps.columns(w), (k) => round(x[k] * weight(w, n, k))));
  return { dot, weightRow };
}

function qparamsKernels({ steps, round }) {
  function choose(row, qmin, qmax, dialect) {
    const [lo, hi] = spanOf(row);
    const step = round(round(hi - lo) / (qmax - qmin));
    const rule = steps.dialect(dialect);
    const scale = rule.startsWith('executorch') ? round(Math.max(step || 0.1, 6.1e-5)) : Math.max(step, 2 ** -23);
    if (step === 0) return { scale, zeroPoint: rule === 'torchao' ? qmin : qmax };
    return { scale, zeroPoint: qmin - nearestEven(round(lo / step)) };
  }
  const quantize = (value, { scale, zeroPoint }, qmin, qmax) =>
    clamp(steps.roundCode(round(value / scale)) + zeroPoint, qmin, qmax);
  return { choose, quantize };
}

/**
 * `factored` multiplies the zero point out, as fast kernels do. `accumulate` rounds the sums, in one of the `ORDERS`.
 */
export function plainBackend({
  round = f32,
  accumulate = round,
  order = 'forwards',
  factored = false,
  ...replaced
} = {}) {
  const steps = { ...STEPS, ...replaced };
  const sumIn = (precision) => (terms) => ORDERS[order](steps.terms(terms), precision);
  const sum = (terms) => round(sumIn(accumulate)(terms));
  const { dot, weightRow } = weightKernels({ steps, round, sum, factored });
  const { choose, quantize } = qparamsKernels({ steps, round });
  const paramsOf = (p, row) => ({ scale: p.scales[row], zeroPoint: p.zeroPoints[row] });

  function seen(row, w, { activations, dialect }) {
    const route = steps.activations(activations);
    if (route === 'f32') return row;
    if (route === 'int8-row') {
      const p = choose(row, -128, 127, dialect);
      return row.map((value) => round((quantize(value, p, -128, 127) - p.zeroPoint) * p.scale));
    }
    return rowsOf(row, w.blockSize).flatMap((block) => {
      const scale = round(Math.max(...block.map(Math.abs)) / 127);
      return block.map((value) => scale && round(Math.round(round(value / scale)) * scale));
    });
  }

  function shares(row) {
    const shift = steps.softmaxShift(row);
    const powers = row.map((value) => round(Math.exp(round(value - shift))));
    const total = sum(powers);
    return powers.map((power) => round(power / total));
  }

  function attend(query, head, [q, k, v], options) {
    const { heads, kvHeads, headDim, causal, mask, scale, kvLayout } = options;
    const window = steps.window(options);
    const [queries, keys] = [q.length / heads / headDim, k.length / kvHeads / headDim];
    const kvHead = steps.kvHead(head, heads, kvHeads);
    const start = (key) => headDim * (kvLayout === 'head-major' ? kvHead * keys + key : key * kvHeads + kvHead);
    const scores = range(keys, (key) => {
      const entry = mask?.[query * keys + key];
      const age = steps.lastKey(query, queries, keys) - key;
      if (causal && (age < 0 || age >= window)) return -Infinity;
      const product = sum(range(headDim, (i) => round(q[(query * heads + head) * headDim + i] * k[start(key) + i])));
      const added = mask instanceof Uint8Array ? Math.log(entry) : (entry ?? 0);
      return round(round(product * round(scale ?? headDim ** -0.5)) + added);
    });
    if (scores.every((score) => score === -Infinity)) return range(headDim, steps.emptyRow);
    const weights = shares(scores);
    return range(headDim, (i) => sum(weights.map((share, key) => round(share * v[start(key) + i]))));
  }

  // A square overflows f16 from 256 on, so no right kernel sums squares in that.
  const sumOfSquares = sumIn(accumulate === f16 ? f32 : accumulate);

  function normalize(x, weight, residual, normalizeRow) {
    const sums = x.map((value, i) => round(value + (residual?.[i] ?? 0)));
    if (residual) steps.writeResidual(residual, sums);
    return floats(rowsOf(sums, weight.length).map(normalizeRow));
  }

  function gelu(x, approximate) {
    const cubic = round(x * round(1 + round(0.044715 * round(x * x))));
    const isTanh = steps.approximate(approximate) === 'tanh';
    const wave = isTanh ? Math.tanh(round(0.7978845608 * cubic)) : erf(round(x * Math.SQRT1_2));
    return round(0.5 * x * round(1 + round(wave)));
  }

  return {
    matmul: (x, w, options) =>
      floats(
        rowsOf(x, w.cols)
          .map((row) => seen(row, w, options))
          .map((row) => range(w.rows, (n) => round(dot(row, w, n) + steps.bias(options.bias, n, w)))),
      ),
    dequantizeBlocks: (q) => floats(range(q.rows, (n) => weightRow(q, n))),
    gather: (w, indices) => floats([...indices].map((n) => weightRow(w, n))),
    quantizeBlocks(w, { cols, bits, blockSize, symmetric }) {
      const [middle, top] = [2 ** (bits - 1), 2 ** bits - 1];
      const decoded = (block) => {
        const [lo, hi] = spanOf(block);
        const scale = round(symmetric ? (hi > -lo ? hi : lo) / -middle : round(hi - lo) / top);
        const zeroPoint = symmetric ? middle : Math.round(round(-lo / scale));
        const code = (value) => clamp(Math.round(round(round(value / scale) + zeroPoint)), 0, top);
        return block.map((value) => scale && round((code(value) - zeroPoint) * scale));
      };
      return floats(rowsOf(w, cols).map((row) => rowsOf(row, blockSize).flatMap(decoded)));
    },
    chooseQParamsPerRow(x, { cols, qmin, qmax, dialect }) {
      const fits = rowsOf(x, cols).map((row) => choose(row, qmin, qmax, dialect));
      return { scales: fits.map(({ scale }) => scale), zeroPoints: fits.map(({ zeroPoint }) => zeroPoint) };
    },
    quantizePerRow: (x, p, { qmin, qmax }) =>
      rowsOf(x, x.length / p.scales.length).flatMap((row, i) =>
        row.map((v) => quantize(v, paramsOf(p, i), qmin, qmax)),
      ),
    dequantizePerRow: (codes, { scales, zeroPoints }) =>
      rowsOf(codes, codes.length / scales.length).flatMap((row, i) =>
        row.map((code) => round((code - zeroPoints[i]) * scales[i])),
      ),
    rmsNorm: (x, weight, { eps, residual }) =>
      normalize(x, weight, residual, (row) => {
        const factor = round(1 / Math.sqrt(sumOfSquares(row.map(steps.square)) / row.length + eps));
        return row.map((value, i) => round(round(value * factor) * weight[i]));
      }),
    layerNorm: (x, weight, { eps, bias, residual }) =>
      normalize(x, weight, residual, (row) => {
        const mean = accumulate(sumIn(accumulate)(row) / row.length);
        const centred = row.map((value) => round(value - mean));
        const factor = round(1 / Math.sqrt(steps.variance(centred, row, sumOfSquares) + eps));
        return centred.map((value, i) => round(round(round(value * factor) * weight[i]) + steps.bias(bias, i)));
      }),
    ropeTable(options) {
      if (options.scaling) return null;
      const angles = range(options.length, (at) => range(options.rotaryDim / 2, (i) => steps.angle(at, i, options)));
      return { cos: angles.flat().map(Math.cos).map(round), sin: angles.flat().map(Math.sin).map(round) };
    },
    rope: (x, { rotaryDim, length, cos, sin }, options) =>
      rowsOf(x, options.headDim).flatMap((head, row) => {
        const start = (steps.position(Math.floor(row / options.heads), options) * cos.length) / length;
        for (let i = 0; i < rotaryDim / 2; i++) {
          const [a, b] = steps.pair(i, rotaryDim / 2, options.interleaved);
          const turn = (along, across) => round(round(along * cos[start + i]) + round(across * sin[start + i]));
          [head[a], head[b]] = [turn(head[a], -head[b]), turn(head[b], head[a])];
        }
        return head;
      }),
    attention: (q, k, v, options) =>
      floats(
        range(q.length / options.headDim, (i) =>
          attend(Math.floor(i / options.heads), i % options.heads, [q, k, v], options),
        ),
      ),
    add: (a, b) => a.map((value, i) => round(value + b[i % b.length])),
    mul: (a, b) => a.map((value, i) => round(value * b[i % b.length])),
    combine: (a, b, { op }) =>
      a.map((x, i) => {
        const y = b[i % b.length];
        return round(op === 'sub' ? x - y : op === 'div' ? x / y : Math[op](x, y));
      }),
    batchMatmul: (a, b, { m, k, n }) =>
      floats(
        rowsOf(a, k).map((row, r) =>
          range(n, (col) => sum(row.map((x, i) => round(x * b[(Math.floor(r / m) * k + i) * n + col])))),
        ),
      ),
    rearrange: (x, { shape: [planes, rows, cols], strides: [first, second, third], offset }) =>
      floats(
        range(planes * rows, (r) =>
          range(cols, (col) => x[offset + Math.floor(r / rows) * first + (r % rows) * second + col * third]),
        ),
      ),
    gelu: (x, { approximate }) => x.map((value) => gelu(value, approximate)),
    geglu: (gate, up, { approximate }) => gate.map((value, i) => round(gelu(value, approximate) * up[i])),
    swiglu: (gate, up) => gate.map((g, i) => round(round(g / round(1 + round(Math.exp(-g)))) * up[i])),
    sigmoid: (x) => x.map((value) => round(1 / round(1 + round(Math.exp(-value))))),
    tanh: (x) => x.map((value) => round(1 - round(2 / round(1 + round(Math.exp(2 * value)))))),
    softmax: (x, { cols }) => floats(rowsOf(x, cols).map(shares)),
    argmax: (x, { cols }) =>
      rowsOf(x, cols).map((row) => row.reduce((best, value, i) => (steps.isBetter(value, row[best]) ? i : best), 0)),
  };
}
