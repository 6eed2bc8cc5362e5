import { expect, test } from 'vitest';
import { openLab } from '../../src/numerics/index.ts';
import { blobOf, nk } from '../llm/helpers.js';
import { BLOCK_TYPES, ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { IDS, labOf } from './helpers.js';

/** The model as a GGUF file in Q8_0, but for one tensor in Q4_0. */
function quantizedFile(model, coarse) {
  const { metadata, tensors } = ggufContents(model);
  for (const [name, { shape, bytes }] of Object.entries(tensors).filter(([, { shape }]) => shape.length === 2)) {
    const ggmlType = name === coarse ? 'Q4_0' : 'Q8_0';
    const values = new Float32Array(new Uint8Array(bytes).buffer);
    tensors[name] = {
      shape,
      id: BLOCK_TYPES[ggmlType].id,
      bytes: nk.quantizeGgml(values, { ggmlType, cols: shape[1] }),
    };
  }
  return blobOf({ metadata, tensors });
}

test.each([
  {},
  { attention_bias: true },
  { model_type: 'qwen3' },
  { model_type: 'gemma3_text', query_pre_attn_scalar: 16 },
])('a file of %j scores as the same quantization does, whichever form the float model has', async (settings) => {
  const model = tinyModel(settings);
  const file = quantizedFile(model, 'blk.1.attn_q.weight');
  const quantize = ({ name }) => ({ ggmlType: name === 'layers.1.q' ? 'Q4_0' : 'Q8_0' });
  const ofGguf = await openLab(blobOf(ggufContents(model)), { kernels: nk, ids: IDS });
  for (const lab of [await labOf(model), ofGguf]) {
    const { usedBytes } = nk.memoryUsage();
    const { byGroup, byLayer, ...whole } = await lab.compare(file, { by: ['group', 'layer'] });
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
    const alone = (target) => ({ quantize: (weight) => (weight.name === target ? quantize(weight) : undefined) });
    const [all, q, k] = await lab.measure({ all: { quantize }, q: alone('layers.1.q'), k: alone('layers.0.k') });
    const near = ({ meanKL }) => expect.toSatisfy((value) => Math.abs(value / meanKL - 1) < 1e-3);
    expect(whole).toMatchObject({ meanKL: near(all), bytes: all.bytes, sample: all.sample });
    expect(byLayer[0]).toMatchObject({ name: 'layers.1.q', type: 'Q4_0', meanKL: near(q) });
    expect(byLayer.find(({ name }) => name === 'layers.0.k')).toMatchObject({ type: 'Q8_0', meanKL: near(k) });
    expect(byGroup.find(({ name }) => name === 'all').meanKL).toEqual(near(all));
  }
  ofGguf.dispose();
});

test('two files get results of their own', async () => {
  const lab = await labOf();
  for (const [tensor, name] of [
    ['blk.0.attn_v.weight', 'layers.0.v'],
    ['blk.1.ffn_down.weight', 'layers.1.w2'],
  ])
    expect((await lab.compare(quantizedFile(tinyModel(), tensor))).byLayer[0].name).toBe(name);
});

test('a file of another model is refused', async () => {
  await expect((await labOf()).compare(quantizedFile(tinyModel({ intermediate_size: 128 })))).rejects.toThrow(
    'the file is of another model: its feedForwardSize is 128 where the float model has 96',
  );
});
