import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openTensorFile } from '../../src/tools/cases/tensor-file.ts';
import { encodeSafetensors } from '../../src/formats/safetensors-writer.ts';
import { inspectModel } from '../../src/llm/index.ts';
import { reference } from '../../src/reference/index.ts';
import { nibblekit } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { plainBackend } from '../reference/plain-backend.js';

const SAMPLE = fileURLToPath(new URL('cases-v1', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'nibblekit-cases-'));
const [all, newFolder] = [join(scratch, 'all'), () => mkdtempSync(join(scratch, 'run-'))];
const indexOf = (folder) => JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8'));
const writeTensors = (path, tensors) => writeFileSync(path, encodeSafetensors(tensors));

/** A harness: answers each case of `ops` with the tensors that `answer` returns. */
function answerCases(outputs, ops, answer) {
  for (const entry of indexOf(all).cases.filter(({ op }) => ops.includes(op))) {
    const tensor = openTensorFile(join(all, entry.file));
    const args = JSON.parse(JSON.stringify(entry.arguments), (_, value) =>
      value.tensor ? tensor(value.tensor).data : value,
    );
    const results = Object.entries(entry.outputs).map(([name, shape]) => ({
      ...{ name, shape, dtype: 'F64' },
      data: Float64Array.from(answer(Object.values(args), () => tensor(`expected.${name}`).data)),
    }));
    writeTensors(join(outputs, entry.outputFile), results);
  }
  return outputs;
}

function copyOfSample() {
  const folder = newFolder();
  cpSync(SAMPLE, folder, { recursive: true });
  return folder;
}

beforeAll(async () => expect(await nibblekit(['cases', '--no-large', '--out', all])).toMatchObject({ code: 0 }));
afterAll(() => rmSync(scratch, { recursive: true }));

test("every operation's stored answers follow from its stored inputs", async () => {
  const outputs = answerCases(newFolder(), Object.keys(reference), (_, stored) => stored());
  const { code, stdout, stderr } = await nibblekit(['compare', all, outputs, '--format', 'json']);
  expect(code, stderr).toBe(0);
  const { operations, passed } = JSON.parse(stdout);
  expect(passed).toBe(indexOf(all).cases.length);
  expect(operations.map(({ op, maxRatio }) => [op, maxRatio])).toEqual(Object.keys(reference).map((op) => [op, 0]));
});

test('tensors have their real shapes and types', () => {
  const entry = indexOf(all).cases.find(({ shape }) => shape.halfScales && shape.cols === 91);
  const tensor = openTensorFile(join(all, entry.file));
  const forms = ['x', 'w.data', 'w.scales', 'bound.output'].map(tensor).map(({ dtype, shape }) => `${dtype} ${shape}`);
  expect(forms).toEqual(['F32 3,91', 'U8 8,3,16', 'F16 8,3', 'F64 3,8']);
});

test('a wrong harness gets a likely cause, and a failing exit code', async () => {
  const topLeft = plainBackend({ lastKey: (query) => query });
  const outputs = answerCases(newFolder(), ['attention'], (args) => topLeft.attention(...args));
  const { code, stdout } = await nibblekit(['compare', all, outputs, '--op', 'attention']);
  expect(code).toBe(1);
  expect(stdout).toMatch(/likely cause: top-left causal alignment[^]*attention-\d+\.out\.safetensors/);
});

test("--shapes writes a user's own shapes, and names a wrong one", async () => {
  const [folder, path] = [newFolder(), join(scratch, 'shapes.json')];
  writeFileSync(path, JSON.stringify({ softmax: [{ rows: 2, cols: 7 }] }));
  await nibblekit(['cases', '--shapes', path, '--out', folder]);
  expect(indexOf(folder).cases).toMatchObject([{ op: 'softmax', outputs: { output: [2, 7] } }]);
  writeFileSync(path, JSON.stringify({ softmax: [{ columns: 7 }] }));
  expect((await nibblekit(['cases', '--shapes', path, '--out', folder])).stderr).toMatch(
    /softmax\[0\] has an unknown key columns/,
  );
});

test("--model writes the shapes of a model's file", async () => {
  const [folder, path] = [newFolder(), join(scratch, 'model.gguf')];
  writeFileSync(path, ggufBytes(ggufContents(tinyModel(), 'Q4_0')));
  await nibblekit(['cases', '--model', path, '--op', 'rmsNorm', '--out', folder]);
  const cols = (await inspectModel(path)).config.hiddenSize;
  expect(indexOf(folder).cases.map(({ shape }) => shape)).toMatchObject([
    { rows: 1, cols },
    { rows: 16, cols },
  ]);
});

test('--allow-missing skips the cases that a harness left out', async () => {
  const outputs = answerCases(newFolder(), ['add'], (args) => plainBackend().add(...args));
  const { code, stdout } = await nibblekit(['compare', all, outputs, '--allow-missing']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/\n7 passed, 0 failed, \d+ skipped/)]);
});

test('--allow-missing passes neither an operation that was asked for and not answered, nor a misnamed answer', async () => {
  const outputs = answerCases(newFolder(), ['add'], (args) => plainBackend().add(...args));
  const compare = (...flags) => nibblekit(['compare', all, outputs, '--allow-missing', ...flags]);
  expect(await compare('--op', 'add,mul')).toMatchObject({ code: 1, stdout: expect.stringMatching(/^FAIL mul/) });
  let name = 'add-001.out.safetensors';
  for (const wrong of ['add-1.out.safetensors', 'add-001.output.safetensors']) {
    renameSync(join(outputs, name), join(outputs, (name = wrong)));
    expect(await compare()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${name} is the outputFile of no`),
    });
  }
});

test('reads cases of version 1, with outputs that Python wrote in half precision', async () => {
  const { code, stdout } = await nibblekit(['compare', SAMPLE]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('1 passed, 0 failed, 0 skipped (f16')]);
});

const [{ file, outputFile, outputs }] = indexOf(SAMPLE).cases;
const zeros = { name: 'output', dtype: 'F32', shape: outputs.output, data: new Float32Array(8) };

test.each([
  [outputFile, 'is missing', rmSync],
  [outputFile, 'is cut off', (path) => truncateSync(path, readFileSync(path).length - 2)],
  [outputFile, 'is cut off', (path) => truncateSync(path, 0)],
  [outputFile, 'is not a safetensors file', (path) => writeFileSync(path, '0.5, 0.25, 0.125')],
  [outputFile, 'has no tensor "output"', (path) => writeTensors(path, [{ ...zeros, name: 'y' }])],
  [
    outputFile,
    'has "output" in the shape [4,2]; expected [2,4]',
    (path) => writeTensors(path, [{ ...zeros, shape: [4, 2] }]),
  ],
  [outputFile, 'has "output" as U32', (path) => writeTensors(path, [{ ...zeros, dtype: 'U32' }])],
  [file, 'is missing', rmSync],
  [file, 'is cut off', (path) => truncateSync(path, 100)],
  ['index.json', 'is missing', rmSync],
  ['index.json', 'is not an index', (path) => truncateSync(path, 100)],
  [
    'index.json',
    'is not an index of cases that this version reads: version',
    (path) => writeFileSync(path, JSON.stringify({ ...indexOf(SAMPLE), version: 2 })),
  ],
])('says that %s %s', async (name, problem, damage) => {
  const folder = copyOfSample();
  damage(join(folder, name));
  const { code, stdout, stderr } = await nibblekit(['compare', folder]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(`${join(folder, name)} ${problem}`)]);
});

test("writes over neither earlier outputs' cases nor another program's index.json", async () => {
  expect((await nibblekit(['cases', '--out', copyOfSample()])).stderr).toContain('holds outputs of other cases');
  const folder = newFolder();
  writeFileSync(join(folder, 'index.json'), '{"mine":true}');
  expect((await nibblekit(['cases', '--out', folder])).code).toBe(1);
  expect(indexOf(folder)).toEqual({ mine: true });
});
