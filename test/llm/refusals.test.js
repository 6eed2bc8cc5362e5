import { describe, expect, it } from 'vitest';
import { createKernels } from '../../src/index.js';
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

async function expectRefusal(source, message, options) {
  const { usedBytes } = nk.memoryUsage();
  await expect(load(source, options)).rejects.toThrow(message);
  expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
}

describe('a sound file that cannot run', () => {
  it.each([
    [/architecture "gpt2" is not supported/, withConfig({ model_type: 'gpt2' })],
    [/architecture "gemma3" is not supported/, withMetadata({ 'general.architecture': 'gemma3' })],
    [/RoPE scaling "dynamic" is not supported/, withConfig({ rope_scaling: { type: 'dynamic', factor: 2 } })],
    [/RoPE scaling "longrope" is not supported/, withMetadata({ 'llama.rope.scaling.type': 'longrope' })],
    [/activation "gelu" is not supported/, withConfig({ hidden_act: 'gelu' })],
    [/quantized by "gptq"/, withConfig({ quantization_config: { quant_method: 'gptq' } })],
    [/mixture-of-experts/, withMetadata({ 'llama.expert_count': 8 })],
    [
      /blk.1.ffn_up.weight has the unsupported type Q2_K/,
      editedGguf((c) => (c.tensors['blk.1.ffn_up.weight'].id = 10)),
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
    await expectRefusal(`${url}/broken.gguf`, /HTTP 500/);
    await expectRefusal(`${url}/gated.gguf`, /HTTP 401.*gated/);
    await expectRefusal(`${url}/page.gguf`, /HTML page/);
    await expectRefusal(`${url}/short.gguf`, /cut off/);
    await expectRefusal(`${url}/dropped.gguf`, /could not download .*dropped.gguf/);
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
  const resident = kernels.memoryUsage().usedBytes;
  expect(() => loaded.session()).toThrow(/out of memory/);
  expect(kernels.memoryUsage().usedBytes).toBe(resident);
  kernels.dispose();
});
