import { expect, test } from 'vitest';
import { openLab } from '../../src/numerics/index.ts';
import { blobOf, folderOf, load, logitsOf, nk, someIds } from '../llm/helpers.js';
import { ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { IDS, labOf } from './helpers.js';

/** The scores from their definitions, on two models that the runner loaded by itself. */
async function scoresOf(model, options) {
  const [float, variant] = await Promise.all(
    [{}, options].map(async (settings) => {
      const loaded = await load(folderOf(model), settings);
      const [logits, width] = [await logitsOf(loaded, IDS), loaded.config.vocabSize];
      const rows = IDS.map((_, at) => Array.from(logits.subarray(at * width, (at + 1) * width), Math.exp));
      return rows.map((row) => row.map((power) => power / row.reduce((a, b) => a + b)));
    }),
  );
  const mean = (values) => values.reduce((a, b) => a + b) / values.length;
  const best = (row) => row.indexOf(Math.max(...row));
  return {
    meanKL: expect.closeTo(
      mean(float.map((row, at) => row.reduce((sum, p, i) => sum + p * Math.log(p / variant[at][i]), 0))),
      9,
    ),
    top1Agreement: mean(float.map((row, at) => Number(best(row) === best(variant[at])))),
    perplexity: expect.closeTo(Math.exp(mean(IDS.slice(1).map((id, at) => -Math.log(variant[at][id])))), 6),
  };
}

test.each([
  [{ model_type: 'llama', tie_word_embeddings: true }, { bits: 4 }, 'f32'],
  [{ model_type: 'qwen3' }, { bits: 8, blockSize: 'channel', symmetric: true }, 'int8-row'],
  [{ model_type: 'llama' }, { bits: 2, blockSize: 16 }, 'int8-block'],
])('on %j, a sensitivity to %j with %s is that of the model loaded so', async (settings, quantize, activations) => {
  const model = tinyModel(settings);
  const lab = await labOf(model);
  const groups = await lab.sensitivity({ ...quantize, activations });
  const layers = await lab.sensitivity({ ...quantize, activations, by: 'layer', groups: ['w2'] });
  expect(groups.map(({ meanKL }) => meanKL)).toEqual(groups.map(({ meanKL }) => meanKL).sort((a, b) => b - a));
  expect([groups.length, layers.length]).toEqual([10, 2]);
  for (const name of ['all', 'embedding', 'lm_head', 'v', 'layers.1.w2']) {
    const rule = (weight) => ([weight.name, weight.group, 'all'].includes(name) ? quantize : undefined);
    expect([...groups, ...layers].find((row) => row.name === name)).toMatchObject(
      await scoresOf(model, { quantize: rule, activations }),
    );
  }
});

test('biases survive a variant', async () => {
  const model = tinyModel({ model_type: 'qwen2' });
  const [measured] = await (await labOf(model)).measure({ all: { quantize: { bits: 8 } } });
  expect(measured).toMatchObject(await scoresOf(model, { quantize: { bits: 8 }, activations: 'f32' }));
});

test('a variant leaves nothing behind, in memory or in the next', async () => {
  const before = nk.memoryUsage().usedBytes;
  const lab = await labOf(tinyModel(), { ids: someIds(150) });
  const { usedBytes } = nk.memoryUsage();
  const [, again] = await lab.measure({ changed: { quantize: { bits: 2 }, half: {} }, float: {} });
  expect(again).toEqual({ ...lab.float, perplexity: expect.closeTo(lab.float.perplexity, 9) });
  expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
  lab.dispose();
  expect(nk.memoryUsage().usedBytes).toBe(before);
});

test.each([false, true])('a recipe fits its budget, favours what is sensitive, and loads (tied: %s)', async (tied) => {
  const model = tinyModel({ tie_word_embeddings: tied });
  const lab = await labOf(model);
  const { recipe, comparison } = await lab.recipe({ budget: { bitsPerWeight: 7 }, ids: someIds(20, 50) });
  const [, mixed, int4, int8] = comparison;
  // These are all of one size, so a more harmful one never gets fewer bits.
  const widths = (await lab.sensitivity({ by: 'layer', groups: ['w1', 'w2', 'w3'] })).map(
    ({ name }) => recipe.bits[name],
  );
  expect(widths.join('')).toMatch(/^8*4+$/);
  expect(recipe.bits[(await lab.sensitivity({ by: 'layer', groups: ['v'] }))[0].name]).toBe(8);
  expect(mixed.bytes).toBeLessThanOrEqual(recipe.notes.budgetBytes);
  expect([
    int4.bytes < mixed.bytes,
    mixed.bytes < int8.bytes,
    int8.meanKL < mixed.meanKL,
    mixed.meanKL < int4.meanKL,
  ]).not.toContain(false);

  const { weights } = await load(folderOf(model), { quantize: JSON.parse(JSON.stringify(recipe)) });
  const handles = new Set(weights.map(({ handle }) => handle).filter(({ bits }) => bits));
  expect([...handles].reduce((sum, { byteLength }) => sum + byteLength, 0)).toBe(mixed.bytes);
  expect(Object.values((await lab.recipe({ budget: { bitsPerWeight: 4.5 } })).recipe.bits)).toContain(2);
  await expect(lab.recipe({ budget: { bytes: 1000 } })).rejects.toThrow(/needs \d+ even at 2 bits/);
});

test('refusals name their cause', async () => {
  await expect(openLab(blobOf(ggufContents(tinyModel(), 'Q4_0')))).rejects.toThrow(/already quantized \(Q4_0\)/);
  await expect(openLab(folderOf(), { text: ' \n' })).rejects.toThrow(/text is empty/);
  await expect(openLab(folderOf(), { ids: someIds(257) })).rejects.toThrow(/number of ids must be .* 2 to 256/);
  await expect(openLab(folderOf(tinyModel(), { tokenizer: false }))).rejects.toThrow(/no tokenizer.*token ids/);
  await expect((await labOf()).measure({}, { bits: 4 })).rejects.toThrow(/measure takes no options, got bits/);
  await expect((await labOf()).sensitivity({ groups: ['mlp'] })).rejects.toThrow(
    /group must be one of "embedding".*got "mlp"/,
  );
});

test('a signal stops an experiment', async () => {
  const controller = new AbortController();
  const lab = await labOf(tinyModel(), {
    signal: controller.signal,
    onProgress: ({ name }) => name === 'v' && controller.abort(),
  });
  await expect(lab.sensitivity()).rejects.toThrow(/abort/);
});
