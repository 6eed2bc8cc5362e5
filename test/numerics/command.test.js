import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';

const STORY = 'the cat sat on the mat, and then it ran';

function workspace() {
  const cwd = temporaryFolder();
  writeFiles(cwd, {
    ...hubFiles(tinyModel()),
    'story.txt': STORY,
    'empty.txt': '\n',
    'q.gguf': ggufBytes(ggufContents(tinyModel(), 'Q8_0')),
  });
  return {
    cwd,
    run: (...flags) => nibblekit(['numerics', '--model', '.', ...flags], { cwd }),
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
  };
}

test('with no options it ranks the groups and tries halves', async () => {
  const { code, stdout } = await workspace().run();
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /256 tokens[^]*One group at a time.*\n.*\n.*\nall [^]*\nmean-square norm [^]*Headroom below 65504/,
  );
});

test('every experiment goes into every kind of report, and generate takes the recipe', async () => {
  const { cwd, run, read } = workspace();
  const experiments = [
    '--run',
    'sensitivity,norms,split,custom',
    '--budget',
    '7bits',
    '--recipe-out',
    'recipe.json',
    '--element-limit',
    '9000',
  ];
  const { code, stderr } = await run(
    '--text',
    'story.txt',
    ...experiments,
    ...['json', 'csv', 'md', 'html'].flatMap((kind) => ['--out', `r.${kind}`]),
  );
  expect(code, stderr).toBe(0);

  const report = JSON.parse(read('r.json'));
  const parts = [
    'float',
    'byGroup',
    'byLayer',
    'recipe',
    'half',
    'headroom',
    'normSweep',
    'split',
    'custom',
    'attentionBuffer',
  ];
  expect(report).toMatchObject({
    format: 'nibblekit-numerics',
    version: 1,
    ...Object.fromEntries(parts.map((part) => [part, expect.anything()])),
  });
  for (const part of parts) expect(read('r.csv')).toContain(`\n${part},`);
  expect(read('r.csv')).toContain(`\nbyGroup,all,${report.byGroup[0].meanKL},`);
  expect(read('r.md').match(/^## /gm)).toHaveLength(parts.length);
  expect(read('r.html')).toMatch(/<table class="heat">[^]*<svg/);
  expect(
    (
      await nibblekit(['generate', '--model', '.', '--recipe', 'recipe.json', '--ids', '1,2', '--max-tokens', '2'], {
        cwd,
      })
    ).code,
  ).toBe(0);
});

test("a user's text stays text", async () => {
  const { cwd, run, read } = workspace();
  writeFileSync(join(cwd, 'markup.txt'), '=<b>|&x and more');
  await run(
    '--text',
    'markup.txt',
    '--run',
    'custom',
    ...['csv', 'md', 'html'].flatMap((kind) => ['--out', `r.${kind}`]),
  );
  expect(read('r.csv')).toContain("'=<b>|&");
  expect(read('r.md')).toContain('=\\<b\\>\\|\\&');
  expect(read('r.html')).toContain('=&#60;b&#62;|&#38;');
});

test.each([
  [['--model', 'q.gguf'], /already quantized \(Q8_0\)/],
  [['--text', 'empty.txt'], /empty.txt: it is empty/],
  [['--text', 'model.safetensors'], /cannot use the text model.safetensors/],
  [['--groups', 'mlp'], /Expected one of embedding, q/],
  [['--out', 'r.pdf'], /ends in .json/],
  [['--out', 'absent/r.json'], /cannot write absent/],
  [['--recipe-out', 'r.json'], /need a --budget/],
  [['--run', 'split', '--split-target', '20'], /do not split into 3 equal pieces; a target of/],
  [['--element-limit', '100'], /no chunk fits/],
])('refuses %j', async (flags, message) => {
  expect(await workspace().run(...flags)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
});
