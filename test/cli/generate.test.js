import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { CLI, nibblekit } from '../support/cli.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { collect, folderOf, load, serve, temporaryFolder } from '../llm/helpers.js';

const RECIPE = fileURLToPath(new URL('../llm/recipe-v1.json', import.meta.url));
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

  it('keeps markers in a prompt as text unless told, and reads standard input in UTF-16', async () => {
    const folder = onDisk();
    const countFor = async (flags) =>
      /prefill: (\d+)/.exec((await generate(folder, ['--prompt', '<|im_end|>', ...flags])).stderr)[1];
    expect([await countFor([]), await countFor(['--parse-special'])]).toEqual(['10', '1']);
    expect((await countFor(['--chat'])) - (await countFor(['--chat', '--parse-special']))).toBe(9);
    const args = [CLI, 'generate', '--model', folder, '--max-tokens', '20', '--prompt', '-'];
    const { stdout } = spawnSync(process.execPath, args, { input: Buffer.from('\uFEFFé\r\nb', 'utf16le') });
    expect(String(stdout)).toBe(`é\nb${(await expected('é\nb')).text}\n`);
  });

  it("samples as the model's files say, but for the flags given, and ends at a --stop", async () => {
    const stated = JSON.stringify({
      do_sample: true,
      temperature: 0.8,
      top_k: 9,
      repetition_penalty: 2,
      typical_p: 0.5,
    });
    const folder = writeFiles(temporaryFolder(), { ...hubFiles(model), 'generation_config.json': stated });
    const { text } = await expected('a', { temperature: 0.8, topK: 9, minP: 0.1, repetitionPenalty: 1.2, seed: 3 });
    const stop = text.slice(5).match(/[a-z]/i)[0];
    const flags = `--prompt a --model-sampling --min-p 0.1 --repetition-penalty 1.2 --seed 3 --stop ${stop} --stop never`;
    const { stdout, stderr } = await generate(folder, flags.split(' '));
    expect(stdout).toBe(`a${text.split(stop)[0]}\n`);
    expect(stderr).toMatch(/left out: typical_p[^]*reached a --stop/);
  });

  it('gives the template its variables, and prints logprobs as JSON lines', async () => {
    const files = { ...hubFiles(model), 'chat_template.jinja': '{{ on is false and list[0] }}{{ word }}' };
    const flags = '--prompt a --var on=False --var list=[7] --var word=x=y --logprobs 2'.split(' ');
    const { stdout } = await generate(writeFiles(temporaryFolder(), files), flags);
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines.map(({ token }) => token)).toEqual((await expected('7x=y')).tokens);
    expect(lines[0].logprobs).toMatchObject([{ token: lines[0].token, logprob: lines[0].logprob }, {}]);
  });

  it('refuses text for a model that takes none, before it downloads the weights', async () => {
    const files = hubFiles(tinyModel({ vocab_size: 20000 }), { tokenizer: false });
    const { url, requests } = await serve(files);
    expect((await generate(url, ['--prompt', 'a'])).stderr).toMatch(/takes only --ids: there is no tokenizer.json/);
    expect(requests.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(files['model.safetensors'].length / 4);
  });

  it('takes ids and a recipe', async () => {
    const { tokens } = await expected([1, 2], { quantize: (await import('../llm/recipe-v1.json')).default });
    expect((await generate(onDisk(), ['--ids', '1,2', '--recipe', RECIPE])).stdout).toBe(`1,2,${tokens}\n`);
  });

  it.each([
    [[], /give a --prompt/],
    [['--prompt', 'a', '--quantize', '3'], /Expected one of 2, 4, 8/],
    [['--prompt', 'a', '--lookahead', '--temperature', '1'], /--lookahead is greedy/],
    [['--prompt', 'a', '--min-p', '3'], /Expected a number from 0 to 1/],
    [['--prompt', 'a', '--var', 'tools=[{'], /not valid JSON/],
    [['--prompt', 'a', '--recipe', 'absent.json'], /cannot use the recipe absent.json/],
    [['--prompt', 'abcdef', '--context', '4'], /6 tokens, but the context of 4.*raise --context/],
  ])('refuses %j', async (flags, message) => {
    const { code, stdout, stderr } = await generate(onDisk(), flags);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(message);
  });
});
