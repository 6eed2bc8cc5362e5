import { describe, expect, it } from 'vitest';
import { createKernels } from '../../src/core/index.js';
import { inspectModel, loadModel } from '../../src/llm/index.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { asFiles, hubFiles, tinyModel } from '../support/models.js';
import { blobOf, folderOf, load, nk, serve, temporaryFolder } from './helpers.js';

const model = tinyModel();
const gguf = ggufBytes(ggufContents(model));
const files = hubFiles(model);
const LFS_POINTER = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n';

const withConfig = (settings) => folderOf({ ...model, config: { ...model.config, ...settings } });
const withFiles = (changes) => asFiles({ ...files, ...changes });
const without = (object, key) => Object.fromEntries(Object.entries(object).filter(([name]) => name !== key));
function editedGguf(edit) {
  const contents = ggufContents(model);
  edit(contents);
  return blobOf(contents);
}
const withMetadata = (fields) => editedGguf(({ metadata }) => Object.assign(metadata, fields));
function withCount(offset, count) {
  const bytes = Buffer.from(gguf);
  bytes.writeBigUInt64LE(count, offset);
  return new Blob([bytes]);
}

const weights = files['model.safetensors'];
const withHeader = (from, to) =>
  withFiles({ 'model.safetensors': Buffer.from(weights.toString('latin1').replace(from, to), 'latin1') });
/** Moves output.weight, whose entry has its name, 2 sizes, its type and then its offset. */
function withLastOffset(change) {
  const bytes = Buffer.concat([gguf, Buffer.alloc(64)]);
  const at = bytes.lastIndexOf('output.weight') + 'output.weight'.length + 4 + 16 + 4;
  bytes.writeBigUInt64LE(bytes.readBigUInt64LE(at) + BigInt(change), at);
  return new Blob([bytes]);
}

async function expectRefusal(source, message, options) {
  const { usedBytes } = nk.memoryUsage();
  await expect(load(source, options)).rejects.toThrow(message);
  expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
}

describe('a sound file that cannot run', () => {
  it.each([
    [/architecture "gpt2" is not supported/, withConfig({ model_type: 'gpt2' })],
    [/architecture "gemma2" is not supported/, withMetadata({ 'general.architecture': 'gemma2' })],
    [/RoPE scaling "proportional" is not supported/, withConfig({ rope_scaling: { type: 'proportional', factor: 2 } })],
    [/RoPE scaling "ntk" is not supported/, withMetadata({ 'llama.rope.scaling.type': 'ntk' })],
    [
      /partial_rotary_factor 0.5/,
      withConfig({ partial_rotary_factor: 0.5, rope_scaling: { type: 'linear', factor: 2 } }),
    ],
    [/rope_parameters for each type of layer/, withConfig({ rope_parameters: { full_attention: {} } })],
    [/is_causal false/, withConfig({ is_causal: false })],
    [/per_layer_config/, withConfig({ per_layer_config: { 0: { head_dim: 8 } } })],
    [
      /layer_types has "chunked_attention"/,
      withConfig({ model_type: 'mistral', layer_types: Array(2).fill('chunked_attention') }),
    ],
    [
      /no sliding_window is in use/,
      withConfig({ model_type: 'qwen3', layer_types: Array(2).fill('sliding_attention') }),
    ],
    [/attention.causal false/, withMetadata({ 'llama.attention.causal': false })],
    [/rope.dimension_count differs/, withMetadata({ 'llama.rope.dimension_count': 8 })],
    [/attention.value_length differs/, withMetadata({ 'llama.attention.value_length': 8 })],
    [/feed_forward_length differs between layers/, withMetadata({ 'llama.feed_forward_length': [96, 64] })],
    [/prism.hadamard.version/, withMetadata({ 'prism.hadamard.version': 1 })],
    [/qkv_proj.weight is missing \(and 3 more/, withConfig({ model_type: 'phi3' })],
    [/q_proj.bias has no place/, folderOf({ ...tinyModel({ model_type: 'qwen2' }), config: model.config })],
    [/activation "gelu" is not supported/, withConfig({ hidden_act: 'gelu' })],
    [/quantized by "gptq"/, withConfig({ quantization_config: { quant_method: 'gptq' } })],
    [/mixture-of-experts/, withMetadata({ 'llama.expert_count': 8 })],
    [
      /blk.1.ffn_up.weight has the unsupported type IQ2_XXS/,
      editedGguf((c) => (c.tensors['blk.1.ffn_up.weight'].id = 16)),
    ],
    [/tensor blk.0.attn_v.weight is missing/, editedGguf((c) => delete c.tensors['blk.0.attn_v.weight'])],
    [/tensor lm_head.weight is missing/, folderOf({ ...model, tensors: without(model.tensors, 'lm_head.weight') })],
    [/q_proj.bias is missing \(and 5 more like it\)/, withConfig({ model_type: 'qwen2' })],
    [/model.layers.1.\S+ has no place/, withConfig({ num_hidden_layers: 1 })],
    [/has the shape \[96, 64\], not \[100, 64\]/, withConfig({ intermediate_size: 100 })],
    [/a session \d+.\d+ GiB, but WebAssembly has 4 GiB/, folderOf(), { contextLength: 2 ** 30 }],
  ])('is refused, and listed by inspectModel: %s', async (message, source, options = {}) => {
    await expectRefusal(source, message, options);
    expect((await inspectModel(source, options)).unsupported.join()).toMatch(message);
  });
});

describe('a damaged file', () => {
  it.each([
    [/is empty/, new Blob([])],
    [/neither a GGUF nor a safetensors file/, new Blob(['PK\x03\x04 and so on'])],
    [/Git LFS pointer/, new Blob([LFS_POINTER])],
    [/model.safetensors is a Git LFS pointer/, withFiles({ 'model.safetensors': LFS_POINTER })],
    [/tokenizer.json is a Git LFS pointer/, withFiles({ 'tokenizer.json': LFS_POINTER })],
    [/HTML page/, new Blob(['<!DOCTYPE html><title>Sign in</title>'])],
    [/cut.off/, new Blob([gguf.subarray(0, 300)])],
    [/cut off: it ends before tensor output.weight/, new Blob([gguf.subarray(0, -100)])],
    [/cut off/, withFiles({ 'model.safetensors': files['model.safetensors'].subarray(0, -1) })],
    [/Tensor count \d+ exceeds/, withCount(8, 2n ** 60n)],
    [/damaged or cut-off GGUF header/, withCount(8, 9_000_000n)],
    [/String length \d+ exceeds/, withCount(24, 2n ** 40n)],
    [/header says F32 \[2000000000, 64\]/, editedGguf((c) => (c.tensors['token_embd.weight'].shape = [2e9, 64]))],
    [/misaligned: its offset \d+ is no multiple of 32/, withLastOffset(4)],
    [/tensor output.weight overlaps tensor output_norm.weight/, withLastOffset(-32)],
    [/32 bytes before the offset of tensor output.weight belong to no tensor/, withLastOffset(32)],
    [/bytes before the offset of .* belong to no tensor/, editedGguf((c) => (c.tensors['blk.0.attn_q.weight'].id = 1))],
    [/general.alignment is 24/, withMetadata({ 'general.alignment': 24 })],
    [/model.safetensors has a damaged header: tensor \S+ overlaps/, withHeader('[67584,67840]', '[67580,67836]')],
    [
      /it has 2 bytes after its last tensor/,
      withFiles({ 'model.safetensors': Buffer.concat([weights, Buffer.of(13, 10)]) }),
    ],
    [/rope_scaling in config.json .* must be an object/, withConfig({ rope_scaling: 'yarn' })],
    [
      /short_factor .* must be a list of length 8, but is 1/,
      withConfig({ rope_scaling: { type: 'longrope', short_factor: [1] } }),
    ],
    [/num_hidden_layers in config.json .* but is 1000000000/, withConfig({ num_hidden_layers: 1e9 })],
    [/hidden_size in config.json .* is missing/, withConfig({ hidden_size: null })],
    [/4 heads, which its 3 KV heads do not divide/, withConfig({ num_key_value_heads: 3 })],
    [/config.json .* is not valid JSON/, withFiles({ 'config.json': '{' })],
    [/config.json is not among/, asFiles(without(files, 'config.json'))],
    [/model.safetensors is not among/, asFiles(without(files, 'model.safetensors'))],
    [/00002.safetensors is not among/, folderOf(model, { shards: 2 }).filter(({ name }) => !name.includes('2-of'))],
    [
      /weight_map that names files beside it/,
      asFiles({ ...hubFiles(model, { shards: 2 }), 'model.safetensors.index.json': '{"weight_map": {"a": "../b"}}' }),
    ],
  ])('is refused: %s', (message, source) => expectRefusal(source, message));

  it('is named when it is not there', async () => {
    const folder = temporaryFolder();
    await expectRefusal(`${folder}/m.gguf`, /there is no file or folder .*m.gguf/);
    await expectRefusal(folder, /there is no file .*config.json/);
  });

  it('is refused when a server fails', async () => {
    const half = gguf.subarray(0, gguf.length / 2);
    const { url } = await serve({
      'broken.gguf': (_, response) => response.writeHead(500).end(),
      'gated.gguf': (_, response) => response.writeHead(401).end(),
      'page.gguf': '<html>Not found</html>',
      'short.gguf': (_, response) => response.write(half, () => response.end()),
      'dropped.gguf': (_, response) =>
        response.writeHead(200, { 'Content-Length': gguf.length }).write(half, () => response.destroy()),
    });
    await expectRefusal(`${url}/absent.gguf?signature=1`, /absent.gguf answered HTTP 404/);
    await expectRefusal(`${url}/absent`, /config.json answered HTTP 404/);
    await expectRefusal(`${url}/broken.gguf`, /HTTP 500/, { retries: 0 });
    await expectRefusal(`${url}/gated.gguf`, /HTTP 401.*gated/);
    await expectRefusal(`${url}/page.gguf`, /HTML page/);
    await expectRefusal(`${url}/short.gguf`, /cut off/);
    await expectRefusal(`${url}/dropped.gguf`, /could not download .*dropped.gguf/, { retries: 0 });
  });
});

describe('arguments', () => {
  it.each([
    [/source must be a path/, 42, {}],
    [/source must be a path/, gguf, {}],
    [/unknown key context/, folderOf(), { context: 10 }],
    [/contextLength must be an integer from 1/, folderOf(), { contextLength: 0 }],
    [/chunkLength must be an integer/, folderOf(), { chunkLength: 1.5 }],
    [/activations must be one of/, folderOf(), { activations: 'int4' }],
    [/quantize must be an object/, folderOf(), { quantize: 4 }],
    [/quantize.bits must be one of 2, 4, 8, got 3/, folderOf(), { quantize: { bits: 3 } }],
    [/quantize\(embedding\).blockSize must be a multiple of 16/, folderOf(), { quantize: () => ({ blockSize: 24 }) }],
    [/kernels must be the awaited result/, folderOf(), { kernels: Promise.resolve(nk) }],
    [/signal must be an AbortSignal/, folderOf(), { signal: new AbortController() }],
  ])('are checked: %s', (message, source, options) => expectRefusal(source, message, options));
});

it('frees what it had when the kernels run out of memory', async () => {
  const kernels = await createKernels({ maxMemoryBytes: 2 ** 23 });
  const { usedBytes } = kernels.memoryUsage();
  const wide = folderOf(tinyModel({ intermediate_size: 8192 }));
  await expect(loadModel(wide, { kernels })).rejects.toThrow(/out of memory/);
  expect(kernels.memoryUsage().usedBytes).toBe(usedBytes);

  const loaded = await loadModel(folderOf(), { kernels, contextLength: 20000 });
  const ballast = kernels.tensor(2 ** 23 - kernels.memoryUsage().usedBytes - 2 ** 15, { type: 'u8' });
  const resident = kernels.memoryUsage().usedBytes;
  expect(() => loaded.session()).toThrow(/out of memory/);
  expect(kernels.memoryUsage().usedBytes).toBe(resident);
  ballast.dispose();
  kernels.dispose();
});

describe('damaged weights', () => {
  function damaged(name, value) {
    const { config, tensors } = tinyModel();
    tensors[name].values[3] = value;
    return new File([ggufBytes(ggufContents({ config, tensors }))], 'tiny.gguf');
  }
  const generate = async (source, options) => (await load(source, options)).session().generate([1, 2]).next();

  it.each([
    ['layers.1.w2', 'model.layers.1.mlp.down_proj.weight', NaN],
    ['layers.0.ffn_norm', 'model.layers.0.post_attention_layernorm.weight', Infinity],
    ['lm_head', 'lm_head.weight', NaN],
  ])('are named with their model: %s', async (weight, tensor, value) => {
    const message = new RegExp(`tiny.gguf gave logits .* weight ${weight} holds a NaN or an infinity`);
    await expect(generate(damaged(tensor, value))).rejects.toThrow(message);
    await expect(generate(damaged(tensor, value), { quantize: {} })).rejects.toThrow(message);
  });

  it('are named where they make one logit infinite', async () => {
    const outcomes = [Infinity, -Infinity].map((value) => generate(damaged('lm_head.weight', value)));
    await expect(Promise.all(outcomes)).rejects.toThrow(/weight lm_head holds a NaN or an infinity/);
  });
});
