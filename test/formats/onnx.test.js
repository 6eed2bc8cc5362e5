import { describe, expect, it } from 'vitest';
import { importMatMulNBits, listCachedModels, loadModel, openOnnx } from '../../src/llm/index.js';
import { readOnnx } from '../../src/formats/onnx/open.js';
import { locate } from '../../src/sources/locate.js';
import { asFiles, seededNumbers } from '../support/models.js';
import { joinGraphs, matMulNBits, onnxBytes, withExternalData } from '../support/onnx.js';
import { nk, serve, temporaryFolder } from '../llm/helpers.js';

const floats = (length) => Float32Array.from({ length }, seededNumbers(length));
const q = nk.quantizeBlocks(floats(5 * 80), { cols: 80 });
const bias = floats(5);
const plain = matMulNBits('a', q, { bias });
const open = (graph, files) => openOnnx(asFiles({ 'm.onnx': onnxBytes(graph), 'config.json': '{}', ...files }));
const importFirst = async (...args) => importMatMulNBits((await open(...args)).nodes[0]);

describe('a MatMulNBits node', () => {
  const groupIndex = Int32Array.from({ length: 80 }, (_, k) => k % 3);
  it.each([
    [q, 0, 'f32'],
    [q, 4, 'int8-block'],
    [{ ...q, groupIndex }, 4, 'f32'],
    [{ ...q, zeroPoints: floats(15) }, 4, 'f32'],
    [nk.quantizeBlocks(floats(64), { cols: 32, bits: 8, blockSize: 16, symmetric: true }), 4, 'int8-block'],
  ])('gives its weights and activations: %#', async (weights, level, activations) => {
    expect(await importFirst(matMulNBits('a', weights, { accuracy_level: level }))).toEqual({ weights, activations });
  });

  it('keeps half scales, and widens a half bias', async () => {
    const weights = { ...q, scales: new Uint16Array(15).fill(0x3c00) };
    const imported = await importFirst(
      matMulNBits('a', weights, { bias: Uint16Array.of(0xc100, 1, 0x7bff, 0, 0x7c00) }),
    );
    expect([imported.weights, [...imported.bias]]).toEqual([weights, [-2.5, 2 ** -24, 65504, 0, Infinity]]);
  });

  it('finds constants in typed fields, in Constant nodes and around a branch', async () => {
    const [data, scales, zeroPoints, terms] = plain.initializers;
    const graph = {
      initializers: [
        { ...data, raw: undefined, ints: [...q.data] },
        { ...scales, raw: undefined, floats: [...q.scales] },
        { ...terms, name: 'shared' },
      ],
      nodes: [
        {
          op: 'Constant',
          outputs: [zeroPoints.name],
          attributes: [{ name: 'value', tensor: { ...zeroPoints, name: '' } }],
        },
        { op: 'Identity', inputs: ['shared'], outputs: [terms.name] },
        { op: 'If', name: 'choice', attributes: [{ name: 'then_branch', graph: { nodes: plain.nodes } }] },
      ],
    };
    const { nodes, otherOperators } = await open(graph);
    expect([nodes[0].within, otherOperators]).toEqual(['then_branch of choice', { Constant: 1, Identity: 1, If: 1 }]);
    expect(await importMatMulNBits(nodes[0])).toMatchObject({ weights: q, bias });
  });

  it.each([
    [matMulNBits('a', q, { N: 6 }), /node a: B must have 288 elements/],
    [matMulNBits('a', q, { K: undefined }), /K must be an integer .* got none/],
    [matMulNBits('a', q, { bits: 3 }), /bits must be one of 2, 4, 8/],
    [matMulNBits('a', q, { weight_prepacked: 1 }), /prepacked/],
    [{ ...plain, initializers: plain.initializers.slice(1) }, /B is computed at run time/],
  ])('is refused with its cause: %#', (graph, message) => expect(importFirst(graph)).rejects.toThrow(message));
});

describe('external data', () => {
  it('is read from a server, several nodes at once, and then from the cache', async () => {
    const [graph, data] = withExternalData(joinGraphs(plain, matMulNBits('b', q, { bias })), './data/m.bin');
    const { url, requests } = await serve({ 'm.onnx': onnxBytes(graph), 'data/m.bin': data });
    const cache = temporaryFolder();
    for (const options of [{}, { cache }, { cache }]) {
      requests.length = 0;
      const { nodes } = await openOnnx(`${url}/m.onnx`, options);
      expect(await Promise.all(nodes.map(importMatMulNBits))).toMatchObject([
        { weights: q, bias },
        { weights: q, bias },
      ]);
    }
    expect([requests, await listCachedModels(cache)]).toMatchObject([[], [{ complete: true }]]);
  });

  it.each([
    ['m.bin', () => ({}), /weights are in m.bin, but m.bin is not among/],
    ['m.bin', (data) => ({ 'm.bin': data.subarray(0, 250) }), /cut off/],
    ['m.bin', () => ({ 'm.bin': 'version https://git-lfs.github.com/spec/v1' }), /Git LFS pointer/],
    ['../m.bin', () => ({}), /no file within the model's folder/],
    ['/m.bin', () => ({}), /no file within the model's folder/],
  ])('at %s is refused with its cause: %#', (location, filesOf, message) => {
    const [graph, data] = withExternalData(plain, location);
    return expect(importFirst(graph, filesOf(data))).rejects.toThrow(message);
  });
});

it('refuses a file that is cut off anywhere, or is something else', async () => {
  const bytes = onnxBytes(plain);
  for (let length = 1; length < bytes.length; length += 7) {
    await expect(openOnnx(new Blob([bytes.subarray(0, length)]))).rejects.toThrow(/cut off, damaged or no ONNX model/);
  }
  await expect(openOnnx(new Blob(['{"a": "text"}']))).rejects.toThrow(/no ONNX model/);
});

it('counts matmuls in QDQ form, unless their blocks cross outputs', async () => {
  const attributes = (values) => Object.entries(values).map(([name, int]) => ({ name, int }));
  const qdq = (name, type, scaleDims, settings, op = 'MatMul', own = {}) => ({
    initializers: [
      { name: `${name}.codes`, type, dims: [96, 24] },
      { name: `${name}.scales`, type: 1, dims: scaleDims },
    ],
    nodes: [
      {
        op: 'DequantizeLinear',
        inputs: [`${name}.codes`, `${name}.scales`],
        outputs: [`${name}.w`],
        attributes: attributes(settings),
      },
      { name, op, inputs: ['x', `${name}.w`], attributes: attributes(own) },
    ],
  });
  const graph = joinGraphs(
    qdq('int4', 22, [3, 24], { axis: 0, block_size: 32 }),
    qdq('uint8', 2, [96], { axis: 0 }, 'Gemm', { transB: 1 }),
    qdq('across', 22, [96, 2], { block_size: 16 }),
  );
  const { nodes, otherOperators } = await readOnnx(await locate(new Blob([onnxBytes(graph)])), true);
  expect(nodes).toMatchObject([
    { name: 'int4', rows: 24, cols: 96, bits: 4, blockSize: 32, zeroPoints: undefined },
    { name: 'uint8', rows: 96, cols: 24, bits: 8, blockSize: 32, zeroPoints: 'packed' },
  ]);
  expect(otherOperators.MatMul).toBe(1);
});

it.each([
  ['', { 'config.json': '{"model_type": "gpt2"}' }],
  ['', {}],
  ['onnx/model_q4.onnx', {}],
])('loadModel points to nibblekit/onnx for a folder with only such a model: %#', async (path, files) => {
  const { url } = await serve({ ...files, 'onnx/model_q4.onnx': onnxBytes(plain) });
  await expect(loadModel(`${url}/${path}`)).rejects.toThrow("createSession from 'nibblekit/onnx'");
});
