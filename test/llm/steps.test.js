import { describe, expect, it } from 'vitest';
import { tinyModel } from '../support/models.js';
import { folderOf, load, someIds } from './helpers.js';

const IDS = someIds(11);
const source = folderOf(tinyModel({ model_type: 'qwen3', num_hidden_layers: 3 }));

describe('a watched session', () => {
  it('names each step once, with its layer, position and width', async () => {
    const steps = [];
    const session = (await load(source)).watchedSession((step, run) => (run(), steps.push(step)));
    await session.forward([1, 2, 3]);
    steps.length = 0;
    await session.forward([4, 5], { logits: 'all' });
    const namesIn = (layer) => steps.flatMap((step) => (step.layer === layer ? step.name : [])).join(' ');
    expect(namesIn(undefined)).toBe('embedding final_norm lm_head');
    expect(namesIn(2)).toBe(
      'attention_norm q k v q_norm k_norm q_rope k_rope attention o attention_residual ' +
        'ffn_norm w1 w3 swiglu w2 ffn_residual',
    );
    for (const { position, output, width } of steps) expect([position, output.length / width]).toEqual([3, 2]);
  });

  it.each(['last', 'all'])('gives the bits of an unwatched one (%s logits)', async (logits) => {
    const model = await load(source, { chunkLength: 4, quantize: {} });
    const watched = model.watchedSession((_, run) => run());
    expect(await watched.forward(IDS, { logits })).toEqual(await model.session().forward(IDS, { logits }));
  });

  it('can start at a later layer from a saved residual stream', async () => {
    const model = await load(source);
    const isInput = ({ layer, name }) => layer === 1 && name === 'ffn_residual';
    let saved;
    const whole = model.watchedSession((step, run) => {
      run();
      if (isInput(step)) saved = step.output.data.slice();
    });
    const want = await whole.forward(IDS, { logits: 'all' });
    const resumed = model.watchedSession((step, run) => {
      if (isInput(step)) step.output.set(saved);
      else if (!(step.layer < 2)) run();
    });
    expect(await resumed.forward(IDS.toReversed(), { logits: 'all' })).toEqual(want);
  });
});

it('refuses options where a function takes none', async () => {
  const model = await load(source);
  expect(() => model.session({ bogus: 1 })).toThrow(/unknown key bogus/);
  expect(() => model.session().rewind(0, { clear: true })).toThrow(/rewind takes no options, got clear/);
  expect(() => model.session().reusePrefix([1], { keep: 1 })).toThrow(/reusePrefix takes no options, got keep/);
});
