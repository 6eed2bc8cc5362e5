import { describe, expect, test } from 'vitest';
import { QUANTIZER_TYPES } from '../../src/encodings/ggml-encodings.ts';
import { decodeImportance } from '../../src/llm/importance.ts';
import { allocate } from '../../src/numerics/recipe/allocate.ts';
import { folderOf, load, someIds } from '../llm/helpers.js';
import { tinyModel } from '../support/models.js';
import { IDS, labOf, scaledModel } from './helpers.js';

const OTHER_IDS = someIds(20, 50);

describe.each([false, true])('with tied embeddings: %s', (tied) => {
  const model = tinyModel({ tie_word_embeddings: tied, intermediate_size: 75 });

  test('a recipe fits its budget, and loads to what was measured', async () => {
    const { recipe, comparison } = await (
      await labOf(model)
    ).recipe({ budget: { bitsPerWeight: 6.5 }, ids: OTHER_IDS });
    const [, chosen] = comparison;
    expect(comparison.slice(0, 4).map(({ name }) => name)).toEqual(['float', 'recipe', 'uniform int4', 'uniform int8']);
    expect(chosen.bytes).toBeLessThanOrEqual(recipe.notes.budgetBytes);
    // No ggml type holds rows of 75.
    expect(Object.keys(recipe.bits)).toEqual(['layers.0.w2', 'layers.1.w2']);

    const quantize = JSON.parse(JSON.stringify(recipe));
    const handles = new Set(
      (await load(folderOf(model), { quantize })).weights.map(({ handle }) => handle).filter(({ bits }) => bits),
    );
    expect([...handles].reduce((sum, { byteLength }) => sum + byteLength, 0)).toBe(chosen.bytes);
    const [again] = await (await labOf(model, { ids: OTHER_IDS })).measure({ recipe: { quantize } });
    expect(again).toEqual(chosen);
  });
});

test('a recipe gives more bits to a matrix that matters more', async () => {
  const lab = await labOf(scaledModel({ 'layers.0.mlp.down_proj': 2 ** -6, 'layers.1.mlp.down_proj': 4 }));
  const { types } = (await lab.recipe({ budget: { bitsPerWeight: 6 }, ids: OTHER_IDS })).recipe;
  expect([types['layers.0.w2'], types['layers.1.w2']]).toEqual([
    expect.stringMatching(/Q4_(0|NL)/),
    expect.stringMatching(/Q[58]_/),
  ]);
});

test('a recipe is never worse on the check text than a uniform choice that fits, and says when it takes one', async () => {
  // The recipe is made on tokens whose embeddings every type holds exactly, so it spends nothing on the embedding.
  const model = tinyModel({ tie_word_embeddings: false });
  const embedding = model.tensors['model.embed_tokens.weight'];
  embedding.values = embedding.values.map((value, i) =>
    IDS.includes(i >> 6) ? (((i * 7 + (i >> 6)) % 16) - 8) / 64 : i % 32 ? value : 40 * value,
  );
  const [lab, judge] = [await labOf(model), await labOf(model, { ids: OTHER_IDS })];
  const summaries = [];
  for (const bitsPerWeight of [5, 6.2, 7]) {
    const { recipe, comparison, summary } = await lab.recipe({ budget: { bitsPerWeight }, ids: OTHER_IDS });
    const importanceOf = (name) => recipe.importance[name] && decodeImportance(recipe.importance[name]);
    const uniform = QUANTIZER_TYPES.map((ggmlType) => [
      ggmlType,
      { quantize: ({ name }) => ({ ggmlType, importance: importanceOf(name) }) },
    ]);
    const fitting = (await judge.measure(Object.fromEntries(uniform))).filter(
      ({ bytes }) => bytes <= recipe.notes.budgetBytes,
    );
    expect(fitting.length).toBeGreaterThan(0);
    for (const { name, meanKL } of fitting) expect(comparison[1].meanKL, name).toBeLessThanOrEqual(meanKL);
    summaries.push(summary);
  }
  expect(summaries.join()).toMatch(/is worse than uniform .*, which also fits, so the recipe takes that/);
});

test('only a budget that nothing else meets gets 2-bit blocks, and a bad result comes with a warning', async () => {
  const lab = await labOf(scaledModel({ norm: 4 }));
  expect(Object.values((await lab.recipe({ budget: { bitsPerWeight: 5 } })).recipe.bits)).toEqual([]);
  const { recipe, summary } = await lab.recipe({ budget: { bitsPerWeight: 3.7 } });
  expect(Object.values(recipe.bits)).toContain(2);
  expect(summary).toMatch(/Warning: a KL of [\d.]+ means a badly damaged model/);
  await expect(lab.recipe({ budget: { bytes: 1000 } })).rejects.toThrow(/needs \d+ even at 2 bits/);
});

test('with a block size, a recipe has bits and no ggml type', async () => {
  const { recipe } = await (await labOf()).recipe({ budget: { bitsPerWeight: 8 }, blockSize: 16 });
  expect(recipe).toMatchObject({ version: 2, blockSize: 16, symmetric: false });
  expect(recipe.types).toEqual({});
  expect(new Set(Object.values(recipe.bits))).toEqual(new Set([4, 8]));
});

test('importances are the mean squares of the inputs, over all of a long text', async () => {
  // With gains of 1, the first matrix's input is the embedding over its root mean square.
  const model = tinyModel();
  model.tensors['model.layers.0.input_layernorm.weight'].values.fill(1);
  const table = model.tensors['model.embed_tokens.weight'].values;
  table.forEach((value, i) => (table[i] = i >> 6 === 9 && i % 64 < 8 ? 16 * value : value));
  const ids = [...someIds(500), ...new Array(100).fill(9)];
  const sums = new Array(64).fill(0);
  for (const row of ids.map((id) => table.subarray(64 * id, 64 * id + 64)))
    row.forEach((value, i) => (sums[i] += value ** 2 / row.reduce((sum, other) => sum + other ** 2, 0)));
  const damped = sums.map((sum) => sum + 0.1 * sums.toSorted((a, b) => a - b)[32]);

  const { recipe } = await (await labOf(model, { ids, maxTokens: 16 })).recipe({ budget: { bitsPerWeight: 5 } });
  decodeImportance(recipe.importance['layers.0.q']).forEach((value, i) =>
    expect(Math.abs(Math.log2((value * Math.max(...damped)) / damped[i]))).toBeLessThan(1 / 15),
  );
});

test('the allocation weighs one large step against many small ones', () => {
  const small = [
    { bytes: 1, loss: 2 },
    { bytes: 2, loss: 0.9 },
  ];
  const large = [
    { bytes: 10, loss: 10 },
    { bytes: 20, loss: 0 },
  ];
  const bytesWithin = (budget) => allocate([small, large, small], budget).map(({ bytes }) => bytes);
  expect([12, 21, 22, 23].map(bytesWithin)).toEqual([
    [1, 10, 1],
    [2, 10, 2],
    [1, 20, 1],
    [2, 20, 1],
  ]);
});
