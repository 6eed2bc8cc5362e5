import { expect, test } from 'vitest';
import { checkBackend, compare, reference } from '../../src/reference/index.ts';

test('waits for an asynchronous backend, and calls it as a method', async () => {
  class Device {
    calls = 0;
    async add(a, b) {
      this.calls++;
      return a.map((value, i) => value + b[i % b.length]);
    }
  }
  const device = new Device();
  expect(await checkBackend(device)).toMatchObject({ ok: true, passed: device.calls });
});

test('a seed fixes the inputs, and f16 inputs are exact halves', async () => {
  const inputsOf = async (options) => {
    const inputs = [];
    await checkBackend({ add: (a) => (inputs.push(...a), null) }, { ...options, large: false });
    return Float32Array.from(inputs);
  };
  expect(await inputsOf({ seed: 7 })).toEqual(await inputsOf({ seed: 7 }));
  expect(await inputsOf({ seed: 7 })).not.toEqual(await inputsOf({ seed: 8 }));
  const halves = await inputsOf({ precision: 'f16' });
  expect(Float32Array.from(reference.convert(halves, { from: 'f32', to: 'f16' }).values)).toEqual(halves);
});

test('a backend that overwrites its inputs is judged on the originals', async () => {
  const inPlace = (a, b) => (a.forEach((_, i) => (a[i] += b[i % b.length])), a);
  expect((await checkBackend({ add: inPlace })).ok).toBe(true);
  expect((await checkBackend({ add: (a, b) => (b.fill(0), a) })).ok).toBe(false);
});

test('null declines a case, and declining every case is no pass', async () => {
  const some = await checkBackend({ add: (a, b) => (a.length === 1 ? null : reference.add(a, b)) });
  expect(some).toMatchObject({ ok: true, skipped: 1 });
  expect(await checkBackend({ add: () => null })).toMatchObject({ ok: false, passed: 0, failed: 0 });
});

test('an operation of which every case is declined is no pass, whatever the others do', async () => {
  const backend = { add: reference.add, mul: () => null };
  const report = await checkBackend(backend, { large: false });
  expect(report).toMatchObject({ ok: false, failed: 0, unchecked: ['mul'] });
  expect(String(report)).toMatch(/^FAIL mul\n.*every case was declined/);
  expect((await checkBackend(backend, { ops: ['add'], large: false })).ok).toBe(true);
});

/** The fields of a call's plain objects, such as its options and weights, as in "2.bias". */
const fieldsOf = (args) =>
  args.flatMap((arg, i) => (arg?.constructor === Object ? Object.keys(arg).map((key) => `${i}.${key}`) : []));

test.each(Object.keys(reference))('%s fails if any one option or field is ignored', async (op) => {
  const calls = [];
  await checkBackend({ [op]: (...args) => (calls.push(args), null) }, { large: false });
  const isNoticed = (field) => (args) => {
    const [at, key] = field.split('.');
    try {
      const got = reference[op](...args.with(at, { ...args[at], [key]: undefined }));
      return !compare(got, reference[op](...args)).ok;
    } catch {
      return true;
    }
  };
  const fields = [...new Set(calls.flatMap(fieldsOf))];
  const having = (field) => calls.filter((args) => fieldsOf(args).includes(field));
  expect(fields.filter((field) => !having(field).some(isNoticed(field)))).toEqual([]);
});

test('disposes what pack returns, also after an error', async () => {
  let live = 0;
  const pack = (w) => (w.bits === 2 ? null : (live++, { w, dispose: () => live-- }));
  const gather = ({ w }, indices) =>
    w.offsets ? Promise.reject(new Error('no offsets')) : reference.gather(w, indices);
  const { failures, skipped } = await checkBackend({ pack, gather }, { large: false });
  expect(failures).toMatchObject([{ error: 'no offsets', shape: { rows: 1, cols: 1, offsets: true } }]);
  expect([live, skipped]).toEqual([0, 4]);
});

test.each([
  [/returned undefined/, () => {}],
  [/got must have length 1/, (a) => new Float32Array(a.length + 1)],
  [/got must be an array/, () => 'done'],
])('a malformed result is one failure: %s', async (message, add) => {
  expect((await checkBackend({ add })).failures).toMatchObject([{ error: expect.stringMatching(message) }]);
});

test("runs a user's own shapes, and no others", async () => {
  const seen = [];
  const matmul = (x, w, options) => (seen.push([x.length, w.rows]), reference.matmul(x, w, options));
  const shapes = { matmul: [{ m: 2, rows: 3, cols: 40, bias: true }] };
  expect(await checkBackend({ matmul, add: reference.add }, { shapes })).toMatchObject({ ok: true, passed: 1 });
  expect(seen).toEqual([[80, 3]]);
});

const withoutWindow = (q, k, v, { heads, kvHeads, headDim, causal, mask, scale, kvLayout }) =>
  reference.attention(q, k, v, { heads, kvHeads, headDim, causal, mask, scale, kvLayout });
const refuse = () => Promise.reject(new Error('unsupported'));

test.each([
  ['never reads the window', { attention: withoutWindow }, { cause: 'ignored window' }],
  ['gives NaN for a repeated row', { add: (a, b) => a.map((value, i) => value + b[i]) }, { shape: { repeats: 2 } }],
  [
    'throws at a type',
    { importGgml: (type, ...rest) => (type === 'Q6_K' ? refuse() : reference.importGgml(type, ...rest)) },
    { error: 'unsupported', shape: { type: 'Q6_K' } },
  ],
])('a backend that %s fails', async (_, backend, failure) => {
  expect(await checkBackend(backend, { large: false })).toMatchObject({ ok: false, skipped: 0, failures: [failure] });
});

test('the JSON report is versioned, and keeps NaN', async () => {
  const report = JSON.parse(JSON.stringify(await checkBackend({ add: (a) => a.fill(NaN) })));
  expect(report).toMatchObject({ format: 'nibblekit-check', version: 1, ok: false, seed: 1 });
  expect(report.failures[0].comparison.worst[0].got).toBe('NaN');
  expect(report.failures[0]).not.toHaveProperty('args');
});

test.each([
  [/backend must have at least one of matmul/, { gemm() {} }, {}],
  [/backend.rms_norm would not be checked; name it rmsNorm/, { add: reference.add, rms_norm() {} }, {}],
  [/backend.matMul would not be checked/, Object.create({ add: reference.add, matMul() {} }), {}],
  [
    /the model's attention is no valid shape/,
    reference,
    { model: { hiddenSize: 32, feedForwardSize: 32, heads: 3, kvHeads: 2, headDim: 8, vocabSize: 32 } },
  ],
  [/backend.rope must be a function/, { add: reference.add }, { ops: ['rope'] }],
  [/ops\[0\] must be one of/, reference, { ops: ['gemm'] }],
  [/ops must be a list/, reference, { ops: 'add' }],
  [/shapes.add\[0\].length must be an integer/, reference, { shapes: { add: [{ length: 0 }] } }],
  [/no valid shape of attention/, reference, { shapes: { attention: [{ heads: 3, kvHeads: 2 }] } }],
  [/too large/, reference, { shapes: { matmul: [{ m: 4096, rows: 4096, cols: 4096 }] } }],
  [/model.hiddenSize must be/, reference, { model: {} }],
  [/seed must be/, reference, { seed: -1 }],
  [/unknown key op;/, reference, { op: 'add' }],
])('refuses with %s', (message, backend, options) => expect(checkBackend(backend, options)).rejects.toThrow(message));
