import { expect, test, vi } from 'vitest';
import { openLab } from '../../src/numerics/index.ts';
import { blobOf, folderOf, load, logitsOf, nk, someIds, tokensOf } from '../llm/helpers.js';
import { FAMILIES } from '../support/models-cases.js';
import { ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { IDS, labOf, scaledModel } from './helpers.js';

/** The scores from their definitions, on two models that the runner loaded by itself. */
async function scoresOf(model, options, ids = IDS) {
  const [float, variant] = await Promise.all(
    [{}, options].map(async (settings) => {
      const loaded = await load(folderOf(model), settings);
      const [logits, width] = [await logitsOf(loaded, ids), loaded.config.vocabSize];
      const rows = ids.map((_, at) => Array.from(logits.subarray(at * width, (at + 1) * width), Math.exp));
      return rows.map((row) => {
        const total = row.reduce((a, b) => a + b);
        return row.map((power) => power / total);
      });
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
    perplexity: expect.closeTo(Math.exp(mean(ids.slice(1).map((id, at) => -Math.log(variant[at][id])))), 6),
  };
}

test.each([
  [{ model_type: 'llama', tie_word_embeddings: true }, { bits: 4 }, 'f32'],
  [{ model_type: 'qwen3' }, { bits: 8, blockSize: 'channel', symmetric: true }, 'int8-row'],
  [{ model_type: 'llama' }, { bits: 2, blockSize: 16 }, 'int8-block'],
  [{ model_type: 'phi3' }, { bits: 4 }, 'f32'],
  [{ model_type: 'gemma3_text', sliding_window: 5 }, { bits: 4 }, 'f32'],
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

test.each(Object.keys(FAMILIES))('%s is measured as it runs, past its window and its first chunk', async (name) => {
  const [model, ids] = [tinyModel({ ...FAMILIES[name], max_position_embeddings: 512 }), someIds(262)];
  const lab = await labOf(model, { ids });
  const quantize = ({ name }) => (name === 'layers.1.v' ? { bits: 4 } : undefined);
  const [late] = await lab.measure({ late: { quantize } });
  const [halves] = await (await labOf(model)).measure({ halves: { half: {} } });
  expect(late).toMatchObject(await scoresOf(model, { quantize, activations: 'f32' }, ids));
  expect([0 < halves.meanKL, halves.meanKL < 1e-4]).toEqual([true, true]);
});

test('a text may not reach the long factors of longrope in a later chunk', async () => {
  const lengths = { original_max_position_embeddings: 300, max_position_embeddings: 512 };
  const opening = labOf(tinyModel({ ...FAMILIES['Phi-4-mini'], ...lengths }), { ids: someIds(301) });
  await expect(opening).rejects.toThrow(/number of ids must be .* 2 to 300/);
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

test('starting from saved inputs and checking a guessed sample change nothing, over several chunks', async () => {
  const model = tinyModel({ max_position_embeddings: 512 });
  const ids = someIds(300);
  const lab = await labOf(model, { ids });
  const rows = await lab.sensitivity({ by: 'layer', bits: 2, groups: ['k', 'w1', 'lm_head'] });
  for (const { name, meanKL, sample } of rows) {
    const quantize = (weight) => (weight.name === name ? { bits: 2 } : undefined);
    const loaded = await load(folderOf(model), { quantize, activations: 'f32' });
    const tokens = await tokensOf(loaded.session(), ids.slice(0, 6), {
      maxTokens: 12,
      stopTokens: loaded.config.eosTokens,
    });
    expect(sample, name).toBe(loaded.decode([...ids.slice(0, 6), ...tokens]));
    expect(meanKL, name).toEqual((await scoresOf(model, { quantize, activations: 'f32' }, ids)).meanKL);
  }
  expect(new Set(rows.map(({ sample }) => sample)).size).toBeGreaterThan(1);
});

test('a change to a late matrix runs none of the matmuls before its block', async () => {
  const lab = await labOf(tinyModel(), { ids: someIds(200) });
  const workOf = async (target) => {
    const profile = nk.startProfile();
    await lab.measure({ target: { quantize: ({ name }) => (name === target ? { bits: 8 } : undefined) } });
    return profile.stop().rows.reduce((sum, { op, logical }) => sum + (op.startsWith('matmul') ? logical.core : 0), 0);
  };
  expect((await workOf('layers.1.w2')) / (await workOf('layers.0.q'))).toBeLessThan(0.6);
});

test('kept results are not worked out again, and never serve another model or text', async () => {
  const [results, controller] = [new Map(), new AbortController()];
  const onProgress = ({ name }) => name === 'layers.1.q' && controller.abort();
  const first = await labOf(tinyModel(), { results, onProgress, signal: controller.signal });
  await expect(first.sensitivity({ by: 'layer' })).rejects.toThrow(/abort/);
  expect(results.size).toBe(8);

  const set = vi.spyOn(results, 'set');
  const rowsOf = async (model, options) => (await labOf(model, options)).sensitivity({ by: 'layer' });
  expect(await rowsOf(tinyModel(), { results })).toEqual(await rowsOf(tinyModel()));
  expect(set).toHaveBeenCalledTimes(8);
  await rowsOf(tinyModel({}, 2), { results });
  await rowsOf(tinyModel(), { results, ids: someIds(24, 1) });
  expect(set).toHaveBeenCalledTimes(8 + 16 + 16);
});

test('progress tells the time left once there is a pace', async () => {
  const seen = [];
  await (
    await labOf(tinyModel(), { onProgress: (progress) => seen.push(progress) })
  ).sensitivity({ groups: ['q', 'k'] });
  expect(seen.slice(-2)).toEqual([
    { name: 'q', done: 0, total: 2 },
    { name: 'k', done: 1, total: 2, secondsLeft: expect.toSatisfy((seconds) => seconds > 0 && seconds < Infinity) },
  ]);
});

test('a fault in a quantized variant is placed', async () => {
  const lab = await labOf(scaledModel({ 'layers.1.mlp.up_proj': 2 ** 30, 'layers.1.mlp.down_proj': 2 ** -30 }));
  const [measured] = await lab.measure({
    w3: { quantize: ({ group }) => (group === 'w3' ? { ggmlType: 'Q4_0' } : undefined) },
  });
  expect([measured.meanKL, measured.nonFinite]).toEqual([undefined, { layer: 1, operation: 'w3' }]);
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
