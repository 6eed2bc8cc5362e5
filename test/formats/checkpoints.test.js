import { describe, expect, test } from 'vitest';
import { inspectModel, loadEmbedder, loadModel } from '../../src/llm/index.js';
import { importCheckpointLayer, reference } from '../../src/reference/index.ts';
import { folderOf, load, logitsOf, nk, relativeError, serve, temporaryFolder } from '../llm/helpers.js';
import { checkpointOf, tensor, WRITERS } from '../support/checkpoints.js';
import { nibblekit } from '../support/cli.js';
import { asFiles, hubFiles, tinyModel, writeFiles } from '../support/models.js';

const { gptq, awq, compressedTensors, mlx, torchao, fp8, nf4 } = WRITERS;
const model = tinyModel({ tie_word_embeddings: true });
const STEM = 'model.layers.1.self_attn.o_proj';
const meta = { quantizer: ['gptqmodel:5.0.0'] };

const INTEGER_FORMATS = {
  'GPTQ with act-order': gptq({ descAct: true }),
  'symmetric GPTQ with one group a row': gptq({ sym: true, groupSize: -1 }),
  'GPTQ with a partial last group': gptq({ groupSize: 48, format: 'gptq_v2' }),
  'GPTQ of 2 bits': gptq({ bits: 2 }),
  'GPTQ of 3 bits': gptq({ bits: 3 }),
  "GPTQModel's 4 bits": gptq({ meta }),
  "GPTQModel's 3 bits": gptq({ meta, bits: 3 }),
  AWQ: awq(),
  'compressed-tensors': compressedTensors(),
  'symmetric compressed-tensors with act-order': compressedTensors({ symmetric: true, actorder: true }),
  ...Object.fromEntries([2, 3, 4, 5, 6].map((bits) => [`MLX of ${bits} bits`, mlx(bits)])),
  ...Object.fromEntries([1, 3, 4, 8].map((bits) => [`torchao int${bits}`, torchao(bits)])),
};
const FLOAT_FORMATS = { FP8: fp8(), NF4: nf4(false), 'NF4 with nested scales': nf4(true) };

/** Zeros of either sign count as one. */
const weightsOf = ({ weights }) =>
  Object.fromEntries(
    weights.map(({ name, handle }) => [name, (handle.data ?? nk.dequantizeBlocks(handle)).map((value) => value + 0)]),
  );
const expectSameWeights = (got, want) => {
  const [ours, theirs] = [got, want].map(weightsOf);
  expect(Object.keys(ours)).toEqual(Object.keys(theirs));
  for (const name in theirs)
    expect(Buffer.from(ours[name].buffer).equals(Buffer.from(theirs[name].buffer)), name).toBe(true);
};

describe.each(Object.entries({ ...INTEGER_FORMATS, ...FLOAT_FORMATS }))('%s', (name, format) => {
  const { folder, twin, settings, tensors, metadata } = checkpointOf(model, format);

  test('loads every weight exactly, runs on int8 activations, and takes quantize only if it is floats', async () => {
    const [loaded, floats] = [await load(folder), await load(folderOf(twin))];
    expectSameWeights(loaded, floats);
    expect(relativeError(await logitsOf(loaded), await logitsOf(floats))).toBeLessThan(0.05);
    const quantize = (weight) => weight.layer !== undefined && { bits: 2 };
    expectSameWeights(
      await load(folder, { quantize }),
      name in FLOAT_FORMATS ? await load(folderOf(twin), { quantize }) : floats,
    );
  });

  test('one layer becomes weights for pack and the reference', () => {
    const weights = importCheckpointLayer(settings, tensors, { name: STEM, metadata });
    const want = [...twin.tensors[`${STEM}.weight`].values].map((value) => value + 0);
    for (const got of [nk.dequantizeBlocks(weights), reference.dequantizeBlocks(weights).values]) {
      expect([...got].map((value) => value + 0)).toEqual(want);
    }
  });
});

test('the parts of a fused matrix get their own rows', async () => {
  const { folder, twin } = checkpointOf(tinyModel({ model_type: 'phi3' }), gptq({ descAct: true }));
  expectSameWeights(await load(folder), await load(folderOf(twin)));
});

test('GPTQ may keep its settings in quantize_config.json alone', async () => {
  const { files, twin, settings } = checkpointOf(model, gptq({ format: 'gptq_v2' }));
  const moved = {
    ...files,
    'config.json': JSON.stringify(model.config),
    'quantize_config.json': JSON.stringify(settings),
  };
  expectSameWeights(await load(asFiles(moved)), await load(folderOf(twin)));
});

test('a load reads a served file once, takes about its size, and agrees with inspectModel', async () => {
  const wide = tinyModel({
    hidden_size: 256,
    intermediate_size: 512,
    num_hidden_layers: 4,
    max_position_embeddings: 16,
  });
  const { files, folder } = checkpointOf(wide, awq());
  const { fileBytes, weightBytes, tensorTypes } = await inspectModel(folder);
  expect(tensorTypes['AWQ int4']).toBe(28);
  const { url, requests } = await serve(files, { ranges: false });
  const progress = [];
  const loaded = await loadModel(url, { cache: false, onProgress: (report) => progress.push(report) });
  const { usedBytes, peakBytes } = loaded.kernels.memoryUsage();
  loaded.dispose();
  expect(requests.filter((request) => JSON.stringify(request).includes('model.safetensors"'))).toHaveLength(1);
  expect(progress.at(-1)).toMatchObject({ loaded: fileBytes, total: fileBytes });
  expect(weightBytes / fileBytes).toBeLessThan(1.05);
  expect(Math.abs(usedBytes / weightBytes - 1)).toBeLessThan(0.02);
  expect(peakBytes / fileBytes).toBeLessThan(1.25);
});

const setting = (changes) => (settings) => Object.assign(settings, changes);
const scheme = (changes) => (settings) => Object.assign(settings.config_groups.first, changes);

test.each([
  [/quantized by "hqq"/, awq(), setting({ quant_method: 'hqq' })],
  [/AWQ with version "gemv"/, awq(), setting({ version: 'gemv' })],
  [/AWQ with backend "llm-awq"/, awq(), setting({ backend: 'llm-awq' })],
  [/scales has the shape/, awq(), setting({ group_size: 16 })],
  [/scales has the shape/, awq(), setting({ quant_method: 'gptq' })],
  [/scales has the shape/, gptq(), setting({ quant_method: 'awq', checkpoint_format: undefined })],
  [/GPTQ with checkpoint_format "marlin"/, gptq(), setting({ checkpoint_format: 'marlin' })],
  [/checkpoint_format and format differ/, gptq(), setting({ format: 'gptq_v2' })],
  [/GPTQ with pack_dtype "int16"/, gptq(), setting({ pack_dtype: 'int16' })],
  [/GPTQ with adapter/, gptq(), setting({ adapter: { rank: 8 } })],
  [/o_proj.g_idx is missing/, gptq({ descAct: true }), (_, tensors) => delete tensors[`${STEM}.g_idx`]],
  [/group size of 8/, gptq({ groupSize: 8 })],
  [/format "nvfp4-pack-quantized"/, compressedTensors(), setting({ format: 'nvfp4-pack-quantized' })],
  [/with kv_cache_scheme/, compressedTensors(), setting({ kv_cache_scheme: { num_bits: 8 } })],
  [/with transform_config/, compressedTensors(), setting({ transform_config: { config_groups: {} } })],
  [/with input_activations/, compressedTensors(), scheme({ input_activations: { num_bits: 8 } })],
  [/fit 0 of the config_groups/, compressedTensors(), (_, tensors) => delete tensors[`${STEM}.weight_zero_point`]],
  [/MLX with mode "mxfp4"/, mlx(4), setting({ [STEM]: { mode: 'mxfp4' } })],
  [/scales has the shape/, mlx(4), setting({ bits: 8 })],
  [/activation_quantization "int8_asym_per_token"/, torchao(4, { activation_quantization: 'int8_asym_per_token' })],
  [/has the type F8_E5M2/, fp8(), (_, tensors) => (tensors[`${STEM}.weight`].dtype = 'F8_E5M2')],
  [/load_in_8bit true/, nf4(false), setting({ load_in_8bit: true })],
])('inspectModel and loadModel refuse %s from the headers', async (message, format, edit) => {
  const { folder } = checkpointOf(model, format, edit);
  expect((await inspectModel(folder)).unsupported.join()).toMatch(message);
  await expect(load(folder)).rejects.toThrow(message);
});

test.each([
  [/o_proj.bias is not zeros/, 'bias', tensor('F16', Array(64).fill(1))],
  [/names group 2 of 2/, 'g_idx', tensor('I32', Array(64).fill(2))],
])('a load that finds %s leaves nothing allocated', async (message, ending, part) => {
  const { folder } = checkpointOf(model, gptq(), (_, tensors) => (tensors[`${STEM}.${ending}`] = part));
  const before = nk.memoryUsage().usedBytes;
  await expect(load(folder)).rejects.toThrow(message);
  expect(nk.memoryUsage().usedBytes).toBe(before);
});

test.each([
  [/GPTQ int4/, 'estimate'],
  [/int8-block-row.*GPTQ int4/, 'bench --m 1 --activations int8-block --model'],
  [/against the float model[^]* 100.0% /, 'numerics --ids 1,2,3,4,5,6 --by file --model FLOAT --compare'],
  [/steps/, 'trace --ids 1,2,3 --out FLOAT/trace.safetensors --model'],
])('the command prints %s for %s', async (expected, command) => {
  const [folder, floats] = [temporaryFolder(), temporaryFolder()];
  const { files, twin } = checkpointOf(model, gptq({ descAct: true }));
  writeFiles(folder, files);
  writeFiles(floats, hubFiles(twin));
  const { code, stdout, stderr } = await nibblekit([
    ...command.split(' ').map((word) => word.replace('FLOAT', floats)),
    folder,
  ]);
  expect(code, stderr).toBe(0);
  expect(stdout + stderr).toMatch(expected);
});

test('an embedder may be quantized too', async () => {
  const { folder, twin } = checkpointOf(model, awq());
  const vectors = [];
  for (const source of [folder, folderOf(twin)]) {
    const embedder = await loadEmbedder(source, { kernels: nk, activations: 'f32', pooling: 'mean' });
    vectors.push(...(await embedder.embed(['the cat'])));
    embedder.dispose();
  }
  expect(relativeError(...vectors)).toBeLessThan(1e-5);
});
