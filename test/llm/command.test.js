import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { nibblekit } from '../support/cli.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { collect, folderOf, load, temporaryFolder } from './helpers.js';

const RECIPE = fileURLToPath(new URL('recipe-v1.json', import.meta.url));
const model = tinyModel();
const generate = (source, flags, options) =>
  nibblekit(['generate', '--model', source, '--max-tokens', '20', ...flags], options);
const onDisk = () => writeFiles(temporaryFolder(), hubFiles(model));

async function expected(prompt, { quantize, ...options } = {}) {
  const loaded = await load(folderOf(model), { quantize });
  const input = prompt[0].role ? loaded.encodeChat(prompt) : prompt;
  return collect(loaded.session().generate(input, { maxTokens: 20, ...options }));
}

describe('nibblekit generate', () => {
  it('prints the prompt and its continuation, and the speeds on stderr', async () => {
    const { code, stdout, stderr } = await generate(onDisk(), ['--prompt', 'the', '--lookahead', '--profile']);
    expect([code, stdout]).toEqual([0, `the${(await expected('the')).text}\n`]);
    expect(stderr).toMatch(/matmul[^]*prefill: 2 tokens, [\d.]+ tokens\/s; decode: \d+ tokens, [\d.]+ tokens\/s.*\n$/);
  });

  it('chats, quantizes and samples as the library does', async () => {
    const flags = '--system a --prompt b --quantize 8:16 --temperature 0.9 --top-k 50 --top-p 0.9 --seed 4 --threads 2';
    const chat = Object.entries({ system: 'a', user: 'b' }).map(([role, content]) => ({ role, content }));
    const options = { quantize: { bits: 8, blockSize: 16 }, temperature: 0.9, topK: 50, topP: 0.9, seed: 4 };
    expect((await generate(onDisk(), flags.split(' '))).stdout).toBe(`${(await expected(chat, options)).text}\n`);
  });

  it('takes ids and a recipe', async () => {
    const { tokens } = await expected([1, 2], { quantize: (await import('./recipe-v1.json')).default });
    expect((await generate(onDisk(), ['--ids', '1,2', '--recipe', RECIPE])).stdout).toBe(`1,2,${tokens}\n`);
  });

  it.each([
    [[], /give a --prompt/],
    [['--prompt', 'a', '--quantize', '3'], /Expected one of 2, 4, 8/],
    [['--prompt', 'a', '--lookahead', '--temperature', '1'], /--lookahead is greedy/],
    [['--prompt', 'a', '--recipe', 'absent.json'], /cannot use the recipe absent.json/],
    [['--prompt', 'abcdef', '--context', '4'], /6 tokens, but the context of 4/],
  ])('refuses %j', async (flags, message) => {
    const { code, stdout, stderr } = await generate(onDisk(), flags);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(message);
  });
});
