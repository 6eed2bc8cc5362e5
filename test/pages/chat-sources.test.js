import { expect, test } from 'vitest';
import { nameOf } from '../../src/pages/chat/address.ts';
import { explainFailure } from '../../src/pages/chat/failures.ts';
import { locate } from '../../src/sources/locate.ts';
import { load } from '../llm/helpers.js';
import { asFiles, hubFiles, tinyModel } from '../support/models.js';

const picked = (names) => names.split(' ').map((name) => new File([], name));

test.each([
  ['config.json m.gguf', 'm.gguf'],
  ['mmproj-m.gguf z.gguf', 'z.gguf'],
  ['m-00002-of-00002.gguf m-00001-of-00002.gguf', 'm-00001-of-00002.gguf'],
  ['a.safetensors b.gguf', 'b.gguf'],
  ['a.gguf b.gguf config.json model.safetensors', 'model.safetensors'],
])('of the files %s, the page names the one that is loaded', async (names, want) => {
  const { file } = await locate(picked(names));
  expect([nameOf(picked(names)), file?.name ?? 'model.safetensors']).toEqual([want, want]);
});

test.each(['b.gguf a.gguf', 'a.onnx b.onnx config.json'])('the files %s are refused', (names) =>
  expect(locate(picked(names))).rejects.toThrow(/hold 2 models, a\.\w+ and b\.\w+; give only one/),
);

const files = hubFiles(tinyModel());
const without = (name) => Object.fromEntries(Object.entries(files).filter(([other]) => other !== name));

test.each([
  [without('config.json'), {}, /^config.json is not among the files that you chose/],
  [without('model.safetensors'), {}, /^model.safetensors is not among the files that you chose/],
  [{ ...files, 'config.json': '{"model_type":"bert"}' }, {}, /so it cannot chat. Choose a model that writes text.$/],
  [files, { contextLength: 0 }, /^The context must be/],
  [
    hubFiles(tinyModel({ max_position_embeddings: 1e8 })),
    { contextLength: 1e8 },
    /fewer bits for the weights or the KV/,
  ],
])("a failure is told in the page's words: %#", async (contents, options, message) => {
  const source = asFiles(contents);
  expect(explainFailure(await load(source, options).catch((error) => error), source)).toMatch(message);
});
