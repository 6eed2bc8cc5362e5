import { expect, test } from 'vitest';
import { checkBackend, compare, reference } from '../../src/reference/index.ts';
import { blocksOf, f16, field, plainBackend, STEPS } from './plain-backend.js';

const isPacked = (w) => w.zeroPoints instanceof Uint8Array;
const swappedNibbles = { code: (w, n, k) => STEPS.code(w, n, w.bits === 4 ? k ^ 1 : k) };
const ignoredZeroPoints = { zeroPoint: (w) => 2 ** (w.bits - 1) };
const unpaddedZeroPoints = {
  zeroPoint: (w, n, g) => (isPacked(w) ? field(w.zeroPoints, n * blocksOf(w) + g, w.bits) : STEPS.zeroPoint(w, n, g)),
};
const flushedScales = { scale: (...at) => (Math.abs(STEPS.scale(...at)) < 2 ** -14 ? 0 : STEPS.scale(...at)) };
const otherPairing = { pair: (i, half, interleaved) => STEPS.pair(i, half, !interleaved) };
const topLeft = { lastKey: (query) => query };

/** [the cause it must be given, the operation, the faulty steps, what the smallest failing shape must be] */
const FAULTS = [
  ['swapped nibbles', 'matmul', swappedNibbles, { m: 1, rows: 1, activations: 'f32' }],
  ['ignored zero points', 'matmul', ignoredZeroPoints, { m: 1, rows: 1, zeroPoints: 'packed' }],
  ['unpadded zero points', 'matmul', unpaddedZeroPoints, { m: 1, rows: 2, zeroPoints: 'packed' }],
  [
    'zero points are one too high',
    'matmul',
    { zeroPoint: (...at) => STEPS.zeroPoint(...at) + 1 },
    { m: 1, rows: 1, cols: 1 },
  ],
  ['one key too long', 'attention', { window: (options) => STEPS.window(options) + 1 }, { queries: 1, headDim: 1 }],
  ['erf and tanh are confused', 'gelu', { approximate: () => 'tanh' }, { approximate: 'none' }],
  ['dropped bias', 'matmul', { bias: () => 0 }, { m: 1, rows: 1, cols: 1, bias: true }],
  ['partial last block', 'matmul', { columns: (w) => w.cols - (w.cols % (w.blockSize ?? 1)) }, { cols: 1 }],
  ['last multiple of 4', 'matmul', { columns: (w) => w.cols & ~3 }, { cols: 1 }],
  ['not quantized', 'matmul', { activations: () => 'f32' }, { m: 1, rows: 1 }],
  ['another qparams dialect: pytorch', 'matmul', { dialect: (d) => (d === 'torchao' ? d : 'pytorch') }, { x: 'small' }],
  ['reduced precision', 'matmul', { round: f16 }, { m: 1, rows: 1, cols: 1 }],
  ["GGUF's nibble order", 'gather', { code: (w, n, k) => STEPS.code(w, n, ggufColumn(w, k)) }, { count: 1, cols: 2 }],
  ['ignored groupIndex', 'gather', { group: (w, k) => Math.floor(k / w.blockSize) }, { groupIndex: true }],
  ['ignored offsets', 'dequantizeBlocks', { offset: () => 0 }, { rows: 1, cols: 1, offsets: true }],
  ['subnormal half scales', 'dequantizeBlocks', flushedScales, { weights: 'subnormal-scales' }],
  ['another qparams dialect: torchao', 'chooseQParamsPerRow', { dialect: () => 'torchao' }, { rows: 1, cols: 1 }],
  ['ties round up', 'quantizePerRow', { roundCode: Math.round }, { rows: 1, ties: true }],
  ['the other RoPE pairing', 'rope', otherPairing, { heads: 1, headDim: 4 }],
  ['ignored positions', 'rope', { position: (token) => token }, { tokens: 1, headDim: 2, position: 1 }],
  ['angles are computed in f32', 'ropeTable', { angle: (...at) => Math.fround(STEPS.angle(...at)) }, { base: 10000 }],
  ['top-left causal alignment', 'attention', topLeft, { queries: 1, keys: 2, headDim: 1, causal: true }],
  ['h mod kvHeads', 'attention', { kvHead: (head, _, kvHeads) => head % kvHeads }, { heads: 4, kvHeads: 2 }],
  ['fully masked rows give NaN', 'attention', { emptyRow: () => NaN }, { queries: 1, keys: 1, emptyRows: true }],
  ['maximum is not subtracted', 'softmax', { softmaxShift: () => 0 }, { rows: 1, cols: 1 }],
  ['last of equal maxima', 'argmax', { isBetter: (value, best) => value >= best }, { x: 'ties' }],
  ['not written back', 'rmsNorm', { writeResidual() {} }, { rows: 1, cols: 1, residual: true }],
];

function ggufColumn({ bits, blockSize }, k) {
  return bits === 4 && blockSize % 32 === 0 ? (k & ~31) | ((k & 15) << 1) | ((k >> 4) & 1) : k;
}

/** The large cases add nothing to these faults but time. */
function smallCasesOf(backend) {
  return { ...backend, matmul: (x, w, options) => (x.length * w.rows > 8192 ? null : backend.matmul(x, w, options)) };
}

test.each(FAULTS)('names the cause: %s, in %s', async (cause, op, steps, shape) => {
  const backend = smallCasesOf(plainBackend(steps));
  const report = await checkBackend(backend, { ops: [op], large: false });
  expect(report.ok).toBe(false);
  const [failure] = report.failures;
  expect(failure.cause, String(report)).toContain(cause);
  expect(failure.shape).toMatchObject(shape);
  expect(failure.comparison.worst[0].got).not.toBe(failure.comparison.worst[0].want);
  expect(String(report)).toContain(`likely cause: ${failure.cause}`);
});

test.each([
  ['swapped nibbles', 'matmul', swappedNibbles],
  ['unpadded zero points', 'matmul', unpaddedZeroPoints],
  ['subnormal half scales', 'matmul', flushedScales],
  ['the other RoPE pairing', 'rope', otherPairing],
  ['top-left causal alignment', 'attention', topLeft],
  ['squares overflow f16', 'rmsNorm', { square: (value) => f16(value * value) }],
])('names the cause through the noise of f16: %s, in %s', async (cause, op, steps) => {
  const report = await checkBackend(smallCasesOf(plainBackend({ round: f16, ...steps })), {
    ops: [op],
    large: false,
    precision: 'f16',
  });
  expect(report.failures[0].cause, String(report)).toContain(cause);
});

test('an unknown fault gets no cause, but its exact threshold and arguments that repeat it', async () => {
  const right = plainBackend();
  const softmax = (x, { cols }) => right.softmax(x, { cols }).map((share, i) => (i % cols === 50 ? 2 * share : share));
  const { failures } = await checkBackend({ softmax }, { large: false });
  expect(failures).toHaveLength(1);
  const [{ cause, shape, comparison, args }] = failures;
  expect([cause, shape, comparison.worst[0].at]).toEqual([undefined, { rows: 1, cols: 51 }, [0, 50]]);
  expect(compare(softmax(...args), reference.softmax(...args))).toEqual(comparison);
});

test('finds rows that a kernel never writes once M passes K', async () => {
  const matmul = (x, w, options) => Float32Array.from(reference.matmul(x, w, options).values).fill(0, w.cols * w.rows);
  const [failure] = (await checkBackend({ matmul }, { large: false })).failures;
  expect(failure.cause).toContain('never written');
  expect(failure.shape).toMatchObject({ m: 2, rows: 1, cols: 1 });
});

test('a mistake that fits only some failing cases is not named, and the fault is reported once', async () => {
  const backend = smallCasesOf(plainBackend({ columns: (w) => w.cols - 1 }));
  expect((await checkBackend(backend, { ops: ['matmul'], large: false })).failures).toMatchObject([
    { cause: undefined },
  ]);
});

test('a fault that only large cases have is reported with its pattern', async () => {
  const backend = plainBackend({ bias: (bias, i) => bias?.[i % 2048] ?? 0 });
  const { failures } = await checkBackend(backend, { ops: ['layerNorm'] });
  expect(failures).toMatchObject([{ cause: undefined, shape: { rows: 1, cols: 2049, bias: true } }]);
  expect(failures[0].pattern.join('\n')).toMatch(
    /fails only with: cols ≥ 2049, bias\n.*\n.*all rows, columns 2048 to 16420 \(0 to 2047 are right\)/,
  );
});

test('two faults are reported apart', async () => {
  const report = await checkBackend(plainBackend({ ...topLeft, emptyRow: () => NaN }), {
    ops: ['attention'],
    large: false,
  });
  expect(report.failures.map(({ cause }) => cause.slice(0, 12))).toEqual(['top-left cau', 'fully masked']);
});
