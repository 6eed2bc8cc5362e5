// Kernels as a newcomer would write them, with every step rounded to one precision. They share no code with the
// reference. A wrong backend is this one with one of its STEPS replaced.

const f32 = Math.fround;

/** Adding 1.5 times a large power of two leaves float64 no room for the bits that f16 lacks. */
export function f16(value) {
  const size = Math.abs(value);
  if (!(size < 65520)) return value * Infinity;
  const shifter = 1.5 * 2 ** (42 + (size < 2 ** -14 ? -14 : 15 - Math.clz32(size * 2 ** 16)));
  return value + shifter - shifter;
}

const range = (length, at) => Array.from({ length }, (_, i) => at(i));
const rowsOf = (values, cols) =>
  range(Math.ceil(values.length / cols), (i) => [...values.slice(i * cols, (i + 1) * cols)]);
const clamp = (value, min, max) => Math.max(min, Math.min(max, value));
const nearestEven = (value) => value + 1.5 * 2 ** 52 - 1.5 * 2 ** 52;
export const field = (bytes, i, bits) => (bytes[(i * bits) >> 3] >> ((i * bits) & 7)) & (2 ** bits - 1);
export const blocksOf = (w) => Math.ceil(w.cols / w.blockSize);

function fromHalf(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  return (bits >> 15 ? -1 : 1) * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

export const STEPS = {
  code: (w, n, k) => field(w.data, n * blocksOf(w) * w.blockSize + k, w.bits),
  group: (w, k) => w.groupIndex?.[k] ?? Math.floor(k / w.blockSize),
  scale: (w, n, g) => (w.scales instanceof Uint16Array ? fromHalf : f32)(w.scales[n * blocksOf(w) + g]),
  offset: (w, n, g) => w.offsets?.[n * blocksOf(w) + g] ?? 0,
  zeroPoint(w, n, g) {
    if (w.zeroPoints instanceof Float32Array) return w.zeroPoints[n * blocksOf(w) + g];
    if (!w.zeroPoints) return 2 ** (w.bits - 1);
    return field(w.zeroPoints.subarray((n * w.zeroPoints.length) / w.rows), g, w.bits);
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
  kvHead: (head, heads, kvHeads) => Math.floor((head * kvHeads) / heads),
  emptyRow: () => 0,
  softmaxShift: (row) => Math.max(...row),
  square: (value) => f32(value * value),
  isBetter: (value, best) => value > best,
  writeResidual: (residual, sums) => residual.set(sums),
};

/** Sums in `lanes` interleaved accumulators, as vector and GPU kernels do. */
const summing = (round, lanes) => (terms) => {
  const totals = new Array(lanes).fill(0);
  terms.forEach((term, i) => (totals[i % lanes] = round(totals[i % lanes] + term)));
  return totals.reduce((total, lane) => round(total + lane));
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
    const [lo, hi] = [Math.min(0, ...row), Math.max(0, ...row)];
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
 * `factored` multiplies the zero point out, as fast kernels do. `accumulate` rounds the sums, and `lanes` splits them.
 */
export function plainBackend({ round = f32, accumulate = round, lanes = 1, factored = false, ...replaced } = {}) {
  const steps = { ...STEPS, ...replaced };
  const sum = (terms) => round(summing(accumulate, lanes)(terms));
  const { dot, weightRow } = weightKernels({ steps, round, sum, factored });
  const { choose, quantize } = qparamsKernels({ steps, round });
  const floats = (rows) => Float32Array.from(rows.flat(2));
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

  function attend(query, head, [q, k, v], { heads, kvHeads, headDim, causal, mask, scale, kvLayout }) {
    const [queries, keys] = [q.length / heads / headDim, k.length / kvHeads / headDim];
    const kvHead = steps.kvHead(head, heads, kvHeads);
    const start = (key) => headDim * (kvLayout === 'head-major' ? kvHead * keys + key : key * kvHeads + kvHead);
    const scores = range(keys, (key) => {
      const entry = mask?.[query * keys + key];
      if (causal && key > steps.lastKey(query, queries, keys)) return -Infinity;
      const product = sum(range(headDim, (i) => round(q[(query * heads + head) * headDim + i] * k[start(key) + i])));
      const added = mask instanceof Uint8Array ? Math.log(entry) : (entry ?? 0);
      return round(round(product * round(scale ?? headDim ** -0.5)) + added);
    });
    if (scores.every((score) => score === -Infinity)) return range(headDim, steps.emptyRow);
    const weights = shares(scores);
    return range(headDim, (i) => sum(weights.map((share, key) => round(share * v[start(key) + i]))));
  }

  return {
    matmul: (x, w, options) =>
      floats(
        rowsOf(x, w.cols)
          .map((row) => seen(row, w, options))
          .map((row) => range(w.rows, (n) => round(dot(row, w, n) + steps.bias(options.bias, n)))),
      ),
    dequantizeBlocks: (q) => floats(range(q.rows, (n) => weightRow(q, n))),
    gather: (w, indices) => floats([...indices].map((n) => weightRow(w, n))),
    quantizeBlocks(w, { cols, bits, blockSize, symmetric }) {
      const [middle, top] = [2 ** (bits - 1), 2 ** bits - 1];
      const decoded = (block) => {
        const [lo, hi] = [Math.min(0, ...block), Math.max(0, ...block)];
        const scale = round(symmetric ? (hi > -lo ? hi : lo) / -middle : round(hi - lo) / top);
        const zeroPoint = symmetric ? middle : Math.round(round(-lo / scale));
        const code = (value) => clamp(Math.round(round(round(value / scale) + zeroPoint)), 0, top);
        return block.map((value) => scale && round((code(value) - zeroPoint) * scale));
      };
      return floats(rowsOf(w, cols).map((row) => rowsOf(row, blockSize).map(decoded)));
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
    rmsNorm(x, weight, { eps, residual }) {
      const sums = x.map((value, i) => round(value + (residual?.[i] ?? 0)));
      if (residual) steps.writeResidual(residual, sums);
      return floats(
        rowsOf(sums, weight.length).map((row) => {
          const factor = round(1 / Math.sqrt(summing(f32, lanes)(row.map(steps.square)) / row.length + eps));
          return row.map((value, i) => round(round(value * factor) * weight[i]));
        }),
      );
    },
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
    add: (a, b) => a.map((value, i) => round(value + b[i])),
    swiglu: (gate, up) => gate.map((g, i) => round(round(g / round(1 + round(Math.exp(-g)))) * up[i])),
    softmax: (x, { cols }) => floats(rowsOf(x, cols).map(shares)),
    argmax: (x, { cols }) =>
      rowsOf(x, cols).map((row) => row.reduce((best, value, i) => (steps.isBetter(value, row[best]) ? i : best), 0)),
  };
}
