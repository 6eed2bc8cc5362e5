import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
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
    run: (...flags) =>
      nibblekit(['numerics', '--model', '.', ...flags], {
        cwd,
        env: { ...process.env, NIBBLEKIT_CACHE: join(cwd, 'cache') },
      }),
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
    '--compare',
    'q.gguf',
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
    'files',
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
  expect(read('r.md').match(/^## /gm)).toHaveLength(parts.length + 2);
  expect(read('r.md')).toContain('## One matrix of q.gguf at a time');
  expect(read('r.html')).toMatch(/<table class="heat">[^]*<svg/);
  expect(
    (
      await nibblekit(['generate', '--model', '.', '--recipe', 'recipe.json', '--ids', '1,2', '--max-tokens', '2'], {
        cwd,
      })
    ).code,
  ).toBe(0);
});

test.skipIf(!existsSync('/dev/full'))('a full disk spoils no other report, and no result is lost', async () => {
  const { cwd, run, read } = workspace();
  symlinkSync('/dev/full', join(cwd, 'full.md'));
  const flags = ['--run', 'sensitivity', '--text', 'story.txt'];
  const failed = await run(...flags, '--out', 'full.md', '--out', 'r.csv');
  expect(failed).toMatchObject({ code: 1, stdout: expect.stringContaining('One group at a time') });
  expect(failed.stderr).toMatch(/cannot write full.md: ENOSPC/);
  expect(read('r.csv')).toContain('byGroup,all');

  // As if the run had been killed in the middle of a line.
  const [journal] = readdirSync(join(cwd, 'cache/.progress')).map((name) => `cache/.progress/${name}`);
  writeFileSync(join(cwd, journal), read(journal).slice(0, -9));
  expect((await run(...flags, '--out', 'cache/.progress/r.json')).stderr).toMatch(/results of unfinished runs/);
  const resumed = await run(...flags, '--out', 'r.json');
  expect(resumed).toEqual({
    code: 0,
    stdout: failed.stdout,
    stderr: expect.stringContaining('Resuming, with 9 results'),
  });
  expect(readdirSync(join(cwd, 'cache/.progress'))).toEqual([]);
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
  [['--compare', 'absent.gguf'], /cannot compare absent.gguf: there is no file/],
  [['--by', 'file'], /needs a file to --compare/],
  [['--type', 'Q4_0', '--bits', '8'], /cannot be used with/],
  [['--recipe-out', 'r.json'], /need a --budget/],
  [['--run', 'split', '--split-target', '20'], /do not split into 3 equal pieces; a target of/],
  [['--element-limit', '100'], /no chunk fits/],
])('refuses %j', async (flags, message) => {
  expect(await workspace().run(...flags)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
});
