// Making a session, and what it refuses.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createSession, registerBackend, UnsupportedGraphError } from '../../src/onnx/index.ts';
import { serveFiles } from '../support/models-server.js';
import { onnxBytes, withExternalData } from '../support/onnx.js';
import { builderDecoder } from './decoders.js';
import { Conversation, errorOf, float32, forPeer, int64, paddedRows } from './feeds.js';
import { CODES, GraphBuilder, kernels, open, openPeer, ort } from './graphs.js';

/** An embedding with a tied head, of 2.5 MB. */
const g = new GraphBuilder();
const table = g.constant(g.noise([10000, 64]));
const embedded = g.op('Mul', [g.op('Gather', [table, g.input('ids', 'int64', ['batch', 2])]), 0.5]);
g.op('MatMul', [g.op('Add', [embedded, g.noise([64])]), g.op('Transpose', [table])], {}, ['y']);
const [graph, feeds] = [g.graph(['y']), { ids: int64([7, 9999], [1, 2]) }];
const [inline, [outer, data]] = [onnxBytes(graph, 21), withExternalData(graph, 'm.onnx_data')];
const FILES = { 'inline.onnx': inline, 'm.onnx': onnxBytes({ ...graph, ...outer }, 21), 'm.onnx_data': data };

describe('a model', () => {
  test('gives the same from a path, a URL, Files and bytes, inline or with external data', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
    const servers = await Promise.all([true, false].map((ranges) => serveFiles(FILES, { ranges })));
    onTestFinished(() => (rmSync(folder, { recursive: true }), servers.forEach((server) => server.close())));
    for (const [name, bytes] of Object.entries(FILES)) writeFileSync(join(folder, name), bytes);
    const sources = [
      ...[folder, ...servers.map(({ url }) => url)].flatMap((place) => [[`${place}/inline.onnx`], [`${place}/m.onnx`]]),
      [new Blob([inline])],
      [new Uint8Array(inline).buffer],
      [['m.onnx_data', 'm.onnx'].map((name) => new File([FILES[name]], name))],
      ...[data, new Blob([data])].map((data) => [FILES['m.onnx'], { externalData: [{ path: './m.onnx_data', data }] }]),
    ];
    const expected = await (await open(inline)).run(feeds);
    expect(errorOf(expected.y, (await (await openPeer(inline)).run(feeds)).y)).toBeLessThan(1e-5);
    for (const source of sources) expect(errorOf((await (await open(...source)).run(feeds)).y, expected.y)).toBe(0);
    const fetched = servers[0].requests
      .filter(({ path }) => path === 'inline.onnx')
      .reduce((sum, { bytes }) => sum + bytes, 0);
    expect(fetched).toBeLessThan(1.01 * inline.length);
  });

  test('holds shared weights once, lets go of its bytes, and frees everything', async () => {
    const [before, bytes] = [kernels.memoryUsage().usedBytes, new Uint8Array(inline)];
    const session = await createSession(bytes, { kernels });
    expect(kernels.memoryUsage().usedBytes - before).toBeLessThan(1.01 * inline.length);
    bytes.fill(0);
    const outputs = [await session.run(feeds), await session.run(feeds), await session.run(feeds)];
    outputs[0].y.data.fill(0);
    session.dispose();
    expect(kernels.memoryUsage().usedBytes).toBe(before);
    expect(errorOf(outputs[1].y, (await (await open(inline)).run(feeds)).y)).toBe(0);
    await expect(session.run(feeds)).rejects.toThrow('this session was disposed');
  });

  test.each([
    [[inline.subarray(0, 1e6)], /cut off, damaged or no ONNX model/],
    [[Buffer.from('<!doctype html>')], /is an HTML page/],
    [[FILES['m.onnx']], /weights are in m.onnx_data, but the option externalData has no m.onnx_data/],
    [[FILES['m.onnx'], { externalData: [{ path: 'm.onnx_data', data: data.subarray(0, 1e6) }] }], /cut off or damaged/],
    [[inline, { activations: 'int8' }], /activations must be one of/],
    [[inline, { threads: 2 }], /unknown key threads/],
    [[inline, { kernels: {} }], /kernels must be the result of createKernels/],
    [[inline, { externalData: ['m.onnx_data'] }], /externalData must be/],
    [[42], /source must be/],
  ])('is refused with its cause, and leaves nothing behind: %#', async (args, message) => {
    const before = kernels.memoryUsage().usedBytes;
    await expect(open(...args)).rejects.toThrow(message);
    expect(kernels.memoryUsage().usedBytes).toBe(before);
  });
});

test('a graph that we cannot run is refused with all that stands in the way', async () => {
  const g = new GraphBuilder();
  const [x, n] = [g.input('x', 'float32', [4]), g.input('n', 'int64', [4])];
  const inner = new GraphBuilder(1, 'inner');
  const branch = inner.graph([inner.op('Det', [x])]);
  const outputs = [
    g.op('Conv', [g.op('Conv', [x, x], {}, ['first'])[0], x]),
    g.op('Relu', [g.input('text', 'string', [1])]),
    g.op('Cast', [x], { to: CODES.bfloat16 }),
    g.op('Softmax', [n]),
    g.op('Softmax', [x], { temperature: 2 }),
    g.op('Gelu', [x], { approximate: 'fast' }),
    g.op('Concat', [x]),
    g.op('Add', [x]),
    g.op('MatMulNBits', [x, x, x], { K: 4, N: 4, block_size: 32 }),
    g.op('GroupQueryAttention', [x, '', '', '', '', n, n, '', '', '', '', x], { num_heads: 1, kv_num_heads: 1 }),
    g.op('SkipLayerNormalization', [x, x, x], {}, [true, true])[1],
    g.op('If', [x], { then_branch: branch, else_branch: branch }),
    g.op('Neg', ['nowhere']),
  ];
  const error = await createSession(g.model(outputs)).catch((error) => error);
  expect(error).toBeInstanceOf(UnsupportedGraphError);
  expect(error.unsupported.map(({ what }) => what)).toEqual([
    'the type string',
    'the operator Conv',
    'Cast with the type bfloat16',
    'Softmax with the type int64',
    'Softmax with the attribute temperature',
    'Gelu with approximate = "fast"',
    'Concat with no attribute axis',
    'Add with no input b',
    'com.microsoft.MatMulNBits with inputs that we cannot pack: its input B is computed at run time',
    'com.microsoft.GroupQueryAttention with the input head_sink',
    'com.microsoft.SkipLayerNormalization with the output mean',
    'the operator Det',
    'a tensor that is sparse, or that nothing makes before it is read',
  ]);
  expect(error.message).toContain('- the operator Conv (first and 1 more)');
  await expect(createSession(onnxBytes(graph, 6))).rejects.toThrow(/opset 6/);
});

test.each([
  [{}, TypeError, 'feeds lacks ids'],
  [{ id: feeds.ids }, TypeError, 'feeds lacks ids, and has id, which the model does not take'],
  [{ ids: float32([1, 2], [1, 2]) }, TypeError, 'feeds.ids.type must be "int64", got "float32"'],
  [{ ids: { ...feeds.ids, data: [1, 2] } }, TypeError, 'feeds.ids.data must be a BigInt64Array'],
  [{ ids: { ...feeds.ids, dims: undefined } }, TypeError, 'feeds.ids.dims must be an array of sizes'],
  [{ ids: int64([1, 2, 3], [1, 3]) }, RangeError, 'feeds.ids.dims must be [batch, 2], got [1, 3]'],
  [{ ids: int64([1, 2], [2, 2]) }, RangeError, 'feeds.ids.data must have length 4'],
  [{ ids: int64([1, 10000], [1, 2]) }, RangeError, '(Gather) failed: an index must be from -10000 to 9999, got 10000'],
])('a wrong feed is named, and the session goes on: %#', async (wrong, Kind, message) => {
  const session = await open(inline);
  const before = await session.run(feeds);
  const error = await session.run(wrong).catch((error) => error);
  expect([error.constructor, error.message]).toEqual([Kind, expect.stringContaining(message)]);
  expect(errorOf((await session.run(feeds)).y, before.y)).toBe(0);
});

test("a profile has each node's route, work and time", async () => {
  const session = await open(inline);
  const profile = session.startProfile();
  await session.run(feeds);
  await session.run(feeds);
  const report = profile.stop();
  const { flops } = kernels.estimate('matmul', { m: 2, rows: 10000, cols: 64, type: 'f32' });
  expect(report.rows.filter(({ node }) => node === 'y')).toMatchObject([
    {
      operator: 'MatMul',
      op: 'matmul',
      route: 'dense-tile',
      calls: 2,
      logical: { core: 2 * 2 * 2 * 64 * 10000 },
      flops: { total: 2 * flops.total },
    },
    { operator: 'MatMul', route: 'javascript', calls: 2, flops: { total: 0 } },
  ]);
  expect(report.rows.every(({ ms }) => ms >= 0)).toBe(true);
  expect(report.toMarkdown()).toMatch(/\| y +\| MatMul +\| matmul +\| dense-tile +\| +2 \|/);
});

test("as ONNX Runtime's back end, it serves only the sessions that ask for it, and keeps the cache", async () => {
  const model = builderDecoder();
  const session = await ort.InferenceSession.create(model, registerBackend(ort, { kernels }));
  const plain = await ort.InferenceSession.create(model);
  onTestFinished(() => Promise.all([session.release(), plain.release()]));
  const runnerOf = (one) => ({
    inputMetadata: one.inputMetadata,
    run: (feeds) =>
      one.run(
        Object.fromEntries(
          Object.entries(feeds).map(([name, feed]) => [
            name,
            feed instanceof ort.Tensor ? feed : forPeer(ort, { feed }).feed,
          ]),
        ),
      ),
  });
  const [ours, theirs] = [session, plain].map((one) => new Conversation(runnerOf(one)));
  const appendedBytes = [];
  for (let step = 0; step < 4; step++) {
    if (step === 3) for (const { past } of [ours, theirs]) past['past_key_values.1.value'].data.fill(1);
    const rows = paddedRows([1], 'right', step);
    const profile = kernels.startProfile();
    const [got, want] = [await ours.next(rows), await theirs.next(rows)];
    appendedBytes.push(profile.stop().rows.find(({ op }) => op === 'appendCache').bytes);
    expect(errorOf(got.logits, want.logits)).toBeLessThan(2e-5);
    expect([got['present.0.key'] instanceof ort.Tensor, got['present.0.key'].size]).toEqual([
      true,
      want['present.0.key'].size,
    ]);
  }
  expect(appendedBytes).toEqual([1024, 1024, 1024, 2560]);
});
