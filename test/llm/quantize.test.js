import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { blobOf, folderOf, load, logitsOf, nk, relativeError, someIds } from './helpers.js';
import { oracleLogits } from './oracle.js';

const recipe = JSON.parse(readFileSync(new URL('recipe-v1.json', import.meta.url), 'utf8'));
const handleOf = (model, name) => model.weights.find((weight) => weight.name === name).handle;

describe('quantize on load', () => {
  it.each([
    { bits: 4, blockSize: 32 },
    { bits: 8, blockSize: 64, symmetric: true },
    { bits: 2, blockSize: 16 },
    { bits: 4, blockSize: 'channel' },
  ])('runs the weights that quantizeBlocks gives for %o', async (quantize) => {
    const model = tinyModel({ intermediate_size: 75 });
    const loaded = await load(folderOf(model), { quantize, activations: 'f32' });
    for (const tensor of Object.values(model.tensors).filter(({ shape }) => shape.length === 2)) {
      const blockSize = quantize.blockSize === 'channel' ? 80 : quantize.blockSize;
      tensor.values = nk.dequantizeBlocks(
        nk.quantizeBlocks(tensor.values, { ...quantize, blockSize, cols: tensor.shape[1] }),
      );
    }
    expect(relativeError(await logitsOf(loaded), oracleLogits(model, someIds(9)))).toBeLessThan(2e-5);
  });

  it('runs the weights that quantizeGgml gives, in the nearest type that each width allows', async () => {
    const model = tinyModel({ hidden_size: 256, intermediate_size: 75 });
    const importanceOf = (cols) => Float32Array.from({ length: cols }, (_, i) => 1 + (i % 7));
    const quantize = ({ cols }) => ({ ggmlType: 'Q5_K', importance: importanceOf(cols) });
    const loaded = await load(folderOf(model), { quantize, activations: 'f32' });
    expect(['q', 'o', 'w2'].map((group) => handleOf(loaded, `layers.0.${group}`).ggmlType)).toEqual([
      'Q5_K',
      'Q5_0',
      undefined,
    ]);
    for (const tensor of Object.values(model.tensors).filter(({ shape }) => shape[1] % 32 === 0)) {
      const [rows, cols] = tensor.shape;
      const ggmlType = cols === 256 ? 'Q5_K' : 'Q5_0';
      const data = nk.quantizeGgml(tensor.values, { ggmlType, cols, importance: importanceOf(cols) });
      tensor.values = nk.dequantizeBlocks(nk.importGgml(ggmlType, data, { rows, cols }));
    }
    expect(relativeError(await logitsOf(loaded), oracleLogits(model, someIds(9)))).toBeLessThan(2e-5);
  });

  it.each([
    [/must have ggmlType or bits, got both/, { ggmlType: 'Q4_0', bits: 4 }],
    [/importance needs a ggmlType/, { importance: new Float32Array(64) }],
    [/ggmlType must be one of/, { ggmlType: 'q4' }],
  ])('refuses: %s', (message, quantize) => expect(load(folderOf(), { quantize })).rejects.toThrow(message));

  it('asks a function once for each matrix', async () => {
    const asked = [];
    const quantize = (weight) => (asked.push(weight), weight.name === 'layers.1.w2' ? { bits: 8 } : undefined);
    const model = await load(folderOf(), { quantize });
    expect(asked.slice(0, 8).map(({ group }) => group)).toEqual(['embedding', 'q', 'k', 'v', 'o', 'w1', 'w2', 'w3']);
    expect(asked).toHaveLength(16);
    expect(asked).toContainEqual({ name: 'layers.1.w2', group: 'w2', layer: 1, rows: 64, cols: 96 });
    expect(model.weights.filter(({ handle }) => handle.bits < 32).map(({ name }) => name)).toEqual(['layers.1.w2']);
  });

  it('stores tied embeddings once, unless their options differ', async () => {
    const source = folderOf(tinyModel({ tie_word_embeddings: true }));
    for (const quantize of [undefined, {}, ({ group }) => (group === 'lm_head' ? { bits: 4, blockSize: 32 } : {})]) {
      const model = await load(source, { quantize });
      expect(handleOf(model, 'lm_head')).toBe(handleOf(model, 'embedding'));
    }
    const split = await load(source, { quantize: ({ group }) => (group === 'lm_head' ? { bits: 8 } : undefined) });
    expect([handleOf(split, 'embedding').bits, handleOf(split, 'lm_head').bits]).toEqual([32, 8]);
    expect(relativeError(await logitsOf(split), await logitsOf(await load(source)))).toBeLessThan(0.02);
  });

  it('quantizes blocks again only to fewer bits', async () => {
    const [q8, q4] = ['Q8_0', 'Q4_0'].map((type) => blobOf(ggufContents(tinyModel(), type)));
    expect(handleOf(await load(q8, { quantize: { bits: 4 } }), 'layers.0.q').bits).toBe(4);
    expect(await logitsOf(await load(q4, { quantize: { bits: 8 } }))).toEqual(await logitsOf(await load(q4)));
  });
});

describe('recipes', () => {
  it('opens version 2, which may mix types and bits', async () => {
    const second = JSON.parse(readFileSync(new URL('recipe-v2.json', import.meta.url), 'utf8'));
    const model = await load(folderOf(), { quantize: second });
    const handles = ['embedding', 'layers.0.v', 'layers.1.v', 'layers.0.w2', 'layers.1.w2'].map((name) =>
      handleOf(model, name),
    );
    expect(handles.map(({ ggmlType, bits }) => ggmlType ?? bits)).toEqual(['Q8_0', 'Q5_1', 2, 4, 'IQ4_NL']);
    const values = tinyModel().tensors['model.layers.0.self_attn.v_proj.weight'].values;
    const importance = Float32Array.from({ length: 64 }, (_, i) => 2 ** -(i % 4));
    const data = nk.quantizeGgml(values, { ggmlType: 'Q5_1', cols: 64, importance });
    const wanted = nk.importGgml('Q5_1', data, { rows: values.length / 64, cols: 64 });
    expect(relativeError(nk.dequantizeBlocks(handles[1]), nk.dequantizeBlocks(wanted))).toBeLessThan(1e-6);
  });

  it('opens version 1, where a name wins over its group', async () => {
    const model = await load(folderOf(), { quantize: recipe });
    const names = ['embedding', 'layers.0.w2', 'layers.1.w2', 'layers.1.w3', 'lm_head'];
    expect(names.map((name) => handleOf(model, name).bits)).toEqual([8, 4, 8, 2, 32]);
    expect(handleOf(model, 'layers.0.q').blockSize).toBe(16);
  });

  it.each([
    [/recipe.version must be one of 1, 2, got 3/, { version: 3 }],
    [/recipe has an unknown key types/, { types: { q: 'Q4_0' } }],
    [/recipe.types\["x"\] must be one of "Q4_0"/, { version: 2, types: { x: 'Q4_K_M' } }],
    [/gives q both a type and bits/, { version: 2, types: { q: 'Q4_0' }, bits: { q: 4 } }],
    [/recipe.importance\["lm_head"\] must be base64/, { version: 2, importance: { lm_head: [1, 2] } }],
    [
      /layers.0.q\).importance must have length 64/,
      { version: 2, types: { 'layers.0.q': 'Q4_0' }, importance: { 'layers.0.q': 'AAAA' } },
    ],
    [/recipe.format must be/, { format: 'nibblekit-profile' }],
    [/recipe.bits\["q"\] must be one of 2, 4, 8, 32, got 5/, { bits: { q: 5 } }],
    [/names layers.7.q, which is no matrix of this model/, { bits: { ...recipe.bits, 'layers.7.q': 4 } }],
    [/gives no bits for layers.0.q/, { bits: { embedding: 4 } }],
  ])('refuses: %s', (message, changes) =>
    expect(load(folderOf(), { quantize: { ...recipe, ...changes } })).rejects.toThrow(message),
  );
});
