// The rules of docs/command.md, through every command that writes.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { destinationOf } from '../../src/cli/output/destination.ts';
import { writeWhole } from '../../src/cli/output/whole.ts';
import { temporaryFolder } from '../llm/helpers.js';
import { CLI } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';

const model = tinyModel({ num_hidden_layers: 1 });
const GGUF = ggufBytes(ggufContents(model, 'F16'));

const TRACE = 'trace --model m.gguf --ids 1,2,3';
const EMBED = 'embed --model m --pooling mean';
const NUMERICS = 'numerics --model m --ids 1,2,3 --run fp16 --threads 1';
const QUANTIZE = 'quantize --model m.gguf --type Q8_0 --ids 1,2,3 --check-ids 3,2,1 --threads 1';

/** Every file's bytes, by its path. */
const contentsOf = (folder) =>
  Object.fromEntries(
    fs
      .readdirSync(folder, { recursive: true })
      .filter((name) => fs.lstatSync(join(folder, name)).isFile())
      .map((name) => [name, fs.readFileSync(join(folder, name), 'latin1')]),
  );

function workspace(files = {}, variables = {}) {
  const cwd = writeFiles(temporaryFolder(), { 'm.gguf': GGUF, 't.txt': 'the cat\nsat\n'.repeat(8), ...files });
  writeFiles(join(cwd, 'm'), hubFiles(model));
  const env = { ...process.env, NIBBLEKIT_CACHE: temporaryFolder(), NODE: process.execPath, CLI, ...variables };
  /** In `script`, `nibblekit` is the command. */
  const shell = (script) =>
    new Promise((resolve) => {
      const args = ['-c', `nibblekit() { "$NODE" "$CLI" "$@"; }; ${script}`];
      execFile('sh', args, { cwd, env, encoding: 'latin1' }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  return { cwd, shell };
}

describe.skipIf(process.platform === 'win32')('a command', () => {
  test.each([
    `nibblekit ${TRACE} --out m/../m.gguf`,
    `nibblekit ${QUANTIZE} --out hard.gguf`,
    `nibblekit ${EMBED} t.txt --out soft.json`,
    `nibblekit ${EMBED} --out t.txt < t.txt`,
    `nibblekit ${EMBED} t.txt >> t.txt`,
    `nibblekit ${EMBED} t.txt --out m/model.safetensors`,
    `nibblekit ${NUMERICS} --out m/tokenizer.json`,
    `nibblekit numerics --model m --budget 8bits --text t.txt --recipe-out t.txt`,
    `nibblekit cases --model m.gguf --op add --out links`,
  ])('does not write over its input: %s', async (script) => {
    const { cwd, shell } = workspace();
    fs.linkSync(join(cwd, 'm.gguf'), join(cwd, 'hard.gguf'));
    fs.symlinkSync('t.txt', join(cwd, 'soft.json'));
    fs.mkdirSync(join(cwd, 'links'));
    fs.symlinkSync('../m.gguf', join(cwd, 'links/add-001.safetensors'));
    const before = contentsOf(cwd);
    expect(await shell(script)).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot write .* reads it/) });
    expect(contentsOf(cwd)).toEqual(before);
  });

  test("writes over a hub model's files in neither cache", async () => {
    const commit = 'a'.repeat(40);
    const [blobs, snapshot] = ['blobs', `snapshots/${commit}`].map((name) => `hf/models--o--n/${name}`);
    const { cwd, shell } = workspace({}, { HF_HUB_OFFLINE: '1', HF_HUB_CACHE: 'hf', NIBBLEKIT_CACHE: 'cache' });
    for (const folder of [blobs, snapshot, `cache/o/n@${commit}`]) fs.mkdirSync(join(cwd, folder), { recursive: true });
    fs.writeFileSync(join(cwd, blobs, 'b'), GGUF);
    fs.symlinkSync('../../blobs/b', join(cwd, snapshot, 'm.gguf'));
    for (const out of [`${blobs}/b`, `cache/o/n@${commit}/m.gguf`]) {
      const { stderr } = await shell(`nibblekit trace --model o/n@${commit}/m.gguf --ids 1 --out ${out}`);
      expect(stderr).toContain(`cannot write ${out}: this command reads it`);
    }
  });

  test.each([
    ['hf/token', { HF_ENDPOINT: 'http://hub.invalid' }],
    ['hf/hub/models--o--n/refs/main', { HF_HUB_OFFLINE: '1' }],
  ])("writes over no file of the hub's own tools: %s", async (out, settings) => {
    const { cwd, shell } = workspace({}, { HF_HOME: 'hf', NIBBLEKIT_CACHE: 'cache', ...settings });
    fs.mkdirSync(join(cwd, 'hf/hub/models--o--n/refs'), { recursive: true });
    fs.writeFileSync(join(cwd, out), 'a'.repeat(40));
    const { stderr } = await shell(`nibblekit trace --model o/n/m.gguf --ids 1 --out ${out}`);
    expect(stderr).toContain(`cannot write ${out}: this command reads it`);
  });

  test.each([
    [`${TRACE} --out out.json`, 'out.json'],
    [`${EMBED} t.txt --out out.json`, 'out.json'],
    [`${NUMERICS} --out out.json`, 'out.json'],
    [`${QUANTIZE} --out out.json`, 'out.json'],
    ['cases --op add --no-large --out .', 'add-00'],
  ])('leaves what was there when a write fails: %s', async (command, name) => {
    const { cwd, shell } = workspace({ 'out.json': 'earlier', 'add-000.safetensors': 'earlier' });
    const before = contentsOf(cwd);
    const { code, stderr } = await shell(`ulimit -f 2; nibblekit ${command}`);
    expect([code, stderr]).toEqual([1, expect.stringMatching(`cannot write ${name}.*EFBIG`)]);
    expect(contentsOf(cwd)).toEqual(before);
  });

  test('says in one line that standard output is full', async () => {
    const { shell } = workspace();
    const scripts = ['ulimit -f 1; nibblekit estimate m.gguf --format json > out.json'];
    if (fs.existsSync('/dev/full')) scripts.push('nibblekit generate --model m.gguf --ids 1 > /dev/full');
    for (const script of scripts) {
      const line = /^(\[.*\n)*nibblekit: cannot write to standard output: E.*\n$/;
      expect(await shell(script)).toMatchObject({ code: 1, stderr: expect.stringMatching(line) });
    }
  });

  test("writes into its model's folder, and the same bytes alone to /dev/stdout", async () => {
    const { cwd, shell } = workspace();
    const { stdout, stderr } = await shell(
      'for out in m/t.safetensors /dev/stdout; do nibblekit trace --model m --ids 1 --out $out; done',
    );
    expect(stdout.replace(/^Wrote.*\n/, '')).toBe(contentsOf(cwd)['m/t.safetensors']);
    expect(stderr).toContain('Wrote the steps of 1 tokens to /dev/stdout');
  });

  test.each([
    ['SIGINT', []],
    ['SIGKILL', [expect.stringMatching(/\.partial$/)]],
  ])('that is ended by %s leaves no case, and the next one clears up', async (signal, left) => {
    const [{ shell }, out] = [workspace(), temporaryFolder()];
    const watcher = fs.watch(out);
    const child = spawn(process.execPath, [CLI, 'cases', '--op', 'matmul', '--out', out]);
    onTestFinished(() => (watcher.close(), child.kill()));
    await once(watcher, 'change');
    child.kill(signal);
    expect(await once(child, 'exit')).toEqual([null, signal]);
    expect(fs.readdirSync(out).sort().slice(-1)).toEqual(left);
    if (left.length === 0) return;
    await shell(`nibblekit cases --op add --no-large --out "${out}"`);
    expect(fs.readdirSync(out).filter((name) => !name.startsWith('add-'))).toEqual(['index.json']);
  });
});

describe.skipIf(process.platform === 'win32')('a write', () => {
  const write = (path, content) => writeWhole((put) => put(destinationOf(path), content));

  test("keeps a link and its target's mode, and makes the target of a dangling one", async () => {
    const folder = writeFiles(temporaryFolder(), { old: 'earlier' });
    fs.chmodSync(join(folder, 'old'), 0o646);
    for (const target of ['old', 'new']) {
      fs.symlinkSync(target, join(folder, `to-${target}`));
      await write(join(folder, `to-${target}`), target);
    }
    expect(contentsOf(folder)).toEqual({ old: 'old', new: 'new' });
    expect(fs.statSync(join(folder, 'old')).mode & 0o777).toBe(0o646);
  });

  test('reaches the reader of a named pipe', async () => {
    const pipe = join(temporaryFolder(), 'pipe');
    execFileSync('mkfifo', [pipe]);
    const [got] = await Promise.all([fs.promises.readFile(pipe, 'utf8'), write(pipe, 'whole')]);
    expect([got, fs.statSync(pipe).isFIFO()]).toEqual(['whole', true]);
  });

  test('whose check fails replaces nothing', async () => {
    const folder = writeFiles(temporaryFolder(), { out: 'earlier' });
    const work = async (put) => {
      throw new Error(fs.readFileSync(await put(destinationOf(join(folder, 'out')), 'bad'), 'utf8'));
    };
    await expect(writeWhole(work)).rejects.toThrow('bad');
    expect(contentsOf(folder)).toEqual({ out: 'earlier' });
  });

  test("removes a dead run's draft of its own file, and no other", async () => {
    const kept = { [`out.${process.ppid}.partial`]: 'running', 'other.99999999.partial': 'not ours' };
    const folder = writeFiles(temporaryFolder(), { ...kept, 'out.99999999.partial': 'dead' });
    await write(join(folder, 'out'), 'whole');
    expect(contentsOf(folder)).toEqual({ ...kept, out: 'whole' });
  });

  test('takes the longest name, but not a folder, a circle of links or one file twice', async () => {
    const folder = temporaryFolder();
    await write(join(folder, 'é'.repeat(127)), 'whole');
    expect(Object.values(contentsOf(folder))).toEqual(['whole']);
    fs.symlinkSync('circle', join(folder, 'circle'));
    expect(() => destinationOf(folder)).toThrow(/it is a folder/);
    expect(() => destinationOf(join(folder, 'circle'))).toThrow(/cannot write .*circle: ELOOP/);
    expect(() => [`${folder}/a`, `${folder}/./a`].map(destinationOf)).toThrow(/another output/);
  });
});
