import { expect, it } from 'vitest';
import { chatExamples, runModule } from '../support/examples.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { collect, load, temporaryFolder } from './helpers.js';

const onDisk = (length) => writeFiles(temporaryFolder(), hubFiles(tinyModel({ max_position_embeddings: length })));

it.each([
  ['remembers', 512],
  ['forgets', 128],
])('the example of a chat %s its first turn in a context of %i', async (memory, length) => {
  const folder = onDisk(length);
  const model = await load(folder, { quantize: { bits: 8 } });
  const replyTo = async (messages) =>
    (
      await collect(
        model
          .session()
          .generate(model.encodeChat(messages, {}, { parseSpecial: false }), { maxTokens: 60, repetitionPenalty: 1.1 }),
      )
    ).text;
  const opening = { role: 'user', content: 'What is the capital of France?' };
  const first = await replyTo([opening]);
  const earlier = memory === 'remembers' ? [opening, { role: 'assistant', content: first }] : [];
  const second = await replyTo([...earlier, { role: 'user', content: 'Which river runs through it?' }]);
  expect(await runModule(chatExamples(folder).turns)).toBe(`${first}\n${second}\n`);
});

it('the example of JSON holds even a random model to the schema', async () => {
  expect(JSON.parse(await runModule(chatExamples(onDisk(512)).json))).toEqual({
    city: expect.any(String),
    continent: expect.stringMatching(/^(Africa|America|Asia|Europe|Oceania)$/),
    isCapital: expect.any(Boolean),
  });
});
