import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { encodeSafetensors } from '../../src/formats/safetensors-writer.js';
import { load, nk, someIds, temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { joinGraphs, matMulNBits, onnxBytes, withExternalData } from '../support/onnx.js';

const saved = (name, contents, more) => join(writeFiles(temporaryFolder(), { [name]: contents, ...more }), name);
const asJson = async (...args) => JSON.parse((await nibblekit([...args, '--format', 'json'])).stdout);
const quantized = (cols, options) =>
  nk.quantizeBlocks(
    Float32Array.from({ length: 32 * cols }, (_, i) => Math.sin(i)),
    { cols, ...options },
  );
const bias = new Float32Array(32).fill(1);
const threeRoutes = joinGraphs(
  matMulNBits('unpacked', quantized(65, { bits: 8 }), { bias }),
  matMulNBits('float', quantized(65), { bias }),
  matMulNBits('int8', quantized(65), { bias, accuracy_level: 4 }),
);

describe('nibblekit estimate', () => {
  it("gives each node's three counts and their totals, with no need of the data file", async () => {
    const [graph] = withExternalData(threeRoutes, 'absent.bin');
    const { rows, totals } = await asJson('estimate', saved('m.onnx', onnxBytes(graph)), '--m', '6,0');
    // The check values of ONNX Runtime's own tests, at M = 6, N = 32 and K = 65.
    expect(rows.slice(0, 3).map(({ onnxRuntime }) => onnxRuntime)).toMatchObject([
      { route: 'unpacked', core: 24960, bias: 192, dequantization: 4160 },
      { route: 'packed float', core: 24960, bias: 192, dequantization: 6144 },
      { route: 'packed int8', core: 0, bias: 192, dequantization: 2880 },
    ]);
    const shape = { m: 6, rows: 32, cols: 65, zeroPoints: 'packed', activations: 'int8-block', bias: true };
    expect(nk.estimate('matmul', shape)).toMatchObject(rows[2].nibblekit);
    expect(totals).toMatchObject([
      { m: 6, logical: { core: 3 * 24960, bias: 3 * 192 }, onnxRuntime: { total: 63680 } },
      { m: 0, logical: { total: 0 } },
    ]);
  });

  it('gives a reason, and no number, for what is unknown', async () => {
    const odd = joinGraphs(threeRoutes, matMulNBits('=odd|name', quantized(64), { bits: 3 }));
    const path = saved('m.onnx', onnxBytes(odd));
    const { rows, totals } = await asJson('estimate', path, '--m', '1');
    expect(rows[3]).toMatchObject({ logical: { core: 4096 }, nibblekit: { unknown: 'invalid_metadata' } });
    expect(totals[0]).toMatchObject({
      logical: { core: 3 * 4160 + 4096 },
      nibblekit: { unknown: 'partial' },
      onnxRuntime: { unknown: 'partial' },
    });
    const print = async (format) => (await nibblekit(['estimate', path, '--m', '1', '--format', format])).stdout;
    expect(await print('csv')).toMatch(/^'=odd\|name,1,32,64,"[^"]+",4096,,,,,,,4096,0,,.*bits must be one of/m);
    expect(await print('markdown')).toMatch(/=odd\\\|name .*unknown[^]*- Unknown for =odd.*bits must be/);
  });

  it('gives no total over the branches of an If', async () => {
    const branches = ['then_branch', 'else_branch'].map((name) => ({ name, graph: threeRoutes }));
    const { rows, totals } = await asJson(
      'estimate',
      saved('m.onnx', onnxBytes({ nodes: [{ op: 'If', attributes: branches }] })),
      '--m',
      '1',
    );
    expect([rows.length, totals[0].logical.unknown]).toEqual([6, 'missing_semantic_value']);
  });

  it.each([
    [
      'a folder with tied embeddings',
      () => writeFiles(temporaryFolder(), hubFiles(tinyModel({ tie_word_embeddings: true }), { dtype: 'BF16' })),
    ],
    [
      'a GGUF file with biases',
      () => saved('m.gguf', ggufBytes(ggufContents(tinyModel({ model_type: 'qwen2' }), 'Q8_0'))),
    ],
  ])('counts what the runner does with %s', async (_, make) => {
    const path = make();
    // A watched pass shares no work between matrices, and neither does the estimate.
    const session = (await load(path)).watchedSession((_, run) => run());
    const profile = nk.startProfile();
    await session.forward(someIds(3), { logits: 'all' });
    const ran = profile.stop().rows.filter(({ op }) => op === 'matmul');
    const sum = (pick) => ran.reduce((total, row) => total + pick(row), 0);
    const [{ logical, nibblekit: ours }] = (await asJson('estimate', path, '--m', '3')).totals;
    expect([logical.total, ours.intOps, ours.flops.total, ours.bytes]).toEqual([
      sum((row) => row.logical.core + row.logical.bias),
      sum((row) => row.intOps),
      sum((row) => row.flops.total),
      sum((row) => row.bytes),
    ]);
  });

  it('lists the matrices of an unknown architecture, with no total', async () => {
    const { rows, totals } = await asJson(
      'estimate',
      writeFiles(temporaryFolder(), hubFiles(tinyModel({ model_type: 'new' }))),
      '--m',
      '1',
    );
    expect([rows.length, totals[0].logical.detail]).toEqual([16, expect.stringMatching(/"new" is not supported/)]);
  });
});

describe('nibblekit bench --model', () => {
  it('times each kind of ONNX node with its own activations', async () => {
    const groupIndex = Int32Array.from({ length: 64 }, (_, k) => k % 2);
    const more = [
      matMulNBits('again', quantized(65), { bias }),
      matMulNBits('grouped', { ...quantized(64), groupIndex }),
    ];
    const [graph, data] = withExternalData(joinGraphs(threeRoutes, ...more), 'm.bin');
    const { rows } = await asJson('bench', '--model', saved('m.onnx', onnxBytes(graph), { 'm.bin': data }), '--m', '1');
    expect(rows.map(({ tensor, route, kernelError }) => [tensor.split(' ')[0], route, kernelError < 1e-5])).toEqual([
      ['unpacked', 'f32-row', true],
      ['float', 'f32-row', true],
      ['int8', 'int8-block-row', true],
      ['grouped', 'f32-tile', true],
    ]);
  });

  it.each([
    ['Q5_0', ['int5/32']],
    ['BF16', ['int4/32', 'dense bf16']],
  ])('times %s weights as they are stored', async (type, formats) => {
    const model = tinyModel({ num_hidden_layers: 1, num_key_value_heads: 4, intermediate_size: 64, vocab_size: 64 });
    const path = saved('m.gguf', ggufBytes(ggufContents(model, type)));
    const { rows } = await asJson('bench', '--model', path, '--m', '1', '--activations', 'int8-block');
    expect(rows.map(({ shape }) => shape)).toEqual(formats.map((format) => `M=1 N=64 K=64 ${format}`));
    expect(rows.every(({ kernelError }) => kernelError < 1e-5)).toBe(true);
  });

  it.each(['w_scales', 'w.1'])('does not take the scales %s of safetensors for a matrix', async (name) => {
    const { data, scales } = quantized(64);
    const tensors = [
      { name: 'w_Q4', dtype: 'U8', shape: [32, 2, 16], data },
      { name, dtype: 'F32', shape: [32, 2], data: scales },
    ];
    const { code, stderr } = await nibblekit(['bench', '--model', saved('m.safetensors', encodeSafetensors(tensors))]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/leaving out.*scales[^]*no matrix of a supported type/)]);
  });
});
