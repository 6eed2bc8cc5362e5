import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withBaseline } from '../../src/tools/bench/baseline.ts';
import { OPERATIONS } from '../../src/tools/bench/choices.ts';
import { planCases } from '../../src/tools/bench/plan.ts';
import { temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { BUILDS } from '../support/kernels.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { safetensorsBytes, tinyModel } from '../support/models.js';

const STORED = join(import.meta.dirname, 'report-v1.json');
const SMALL = ['--m', '1', '--n', '32', '--k', '64', '--bits', '4'];

async function bench(...flags) {
  const { code, stdout, stderr } = await nibblekit(['bench', ...flags]);
  expect(code, stderr).toBe(0);
  return stdout;
}

function fileOf(name, contents) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, contents);
  return path;
}

test('times every operation, with the work that the kernels count', async () => {
  const { nk } = BUILDS.at(-1);
  const report = JSON.parse(await bench(...SMALL, '--no-wide-vectors', '--format', 'json'));
  expect(report).toMatchObject({
    format: 'nibblekit-bench',
    version: 1,
    device: { simd: nk.info.simd, threads: 1, forms: nk.info.forms },
  });
  expect(new Set(report.rows.map(({ op }) => op))).toEqual(new Set(nk.routes().map(({ op }) => op)));
  const { route, flops, intOps, bytes } = nk.estimate('matmul', {
    m: 1,
    rows: 32,
    cols: 64,
    activations: 'int8-block',
  });
  expect(report.rows[0]).toMatchObject({
    route,
    shape: 'M=1 N=32 K=64 int4/32',
    logicalOps: 4096,
    flops: flops.total,
    intOps,
    bytes,
  });
  for (const { ms, msLow, msHigh } of report.rows) expect(0 < msLow && msLow <= ms && ms <= msHigh).toBe(true);
});

test('every combination of the lists is one case', () => {
  const cases = planCases({
    op: ['matmul', 'add'],
    m: [1, 2],
    n: [16],
    k: [64],
    bits: [4, 8, 32],
    blockSize: [32, 64],
  });
  expect(cases).toHaveLength(2 * (2 * 2 * 3 + 1) + 2);
  expect(new Set(planCases({}).map(({ op }) => op))).toEqual(new Set(OPERATIONS));
});

test.each([
  ['table', /^operation +route +shape +ms +spread +GOP\/s +FLOPs +int ops +GB\/s\n.*\nadd +simd +M=1 K=64 /m],
  ['markdown', /^\| add +\| simd +\| M=1 K=64 \|/m],
  ['csv', /^operation,route,.*,build,threads,forms,device\nadd,simd,M=1 K=64,[\d.e-]+,.*,(simd128|relaxed),1,/],
])('prints a %s', async (format, pattern) =>
  expect(await bench(...SMALL, '--op', 'add', '--format', format)).toMatch(pattern),
);

test('a stored version 1 report is a baseline', async () => {
  const table = await bench(...SMALL, '--op', 'add,swiglu', '--baseline', STORED);
  expect(table).toMatch(/^add .* [+-]\d+% (within noise|faster|slower)\nswiglu .* not in the baseline/m);
});

test("with no case flags, a baseline's own cases are timed, and all are compared", async () => {
  const casesIn = ({ rows }) => rows.map(({ op, route, shape }) => [op, route, shape]);
  const report = JSON.parse(await bench('--baseline', STORED, '--format', 'json'));
  expect(casesIn(report)).toEqual(casesIn(JSON.parse(readFileSync(STORED))));
  expect(report.rows.every(({ baseline }) => baseline.ms > 0)).toBe(true);
});

test("a baseline of a model's weights needs the model, and gives its cases", async () => {
  const model = fileOf('m.safetensors', safetensorsBytes({ w: tinyModel().tensors['lm_head.weight'] }));
  const flags = ['--m', '3', '--bits', '8', '--activations', 'f32', '--format', 'json'];
  const baseline = fileOf('b.json', await bench('--model', model, ...flags));
  const lines = (await bench('--model', model, '--baseline', baseline)).match(/^matmul.*/gm);
  expect(lines).toEqual([expect.stringMatching(/M=3 .* int8.*(within noise|faster|slower)/)]);
  expect((await nibblekit(['bench', '--baseline', baseline])).stderr).toContain('needs bench --model');
});

test.each([
  [[0.9, 1, 1.1], true],
  [[1.05, 1.3, 1.4], true],
  [[1.2, 1.3, 1.4], false],
  [[0.4, 0.5, 0.6], false],
])('times of %j against 0.9 to 1.1 are within the noise: %s', ([msLow, ms, msHigh], withinNoise) => {
  const [row] = JSON.parse(readFileSync(STORED)).rows;
  const [{ baseline }] = withBaseline([{ ...row, msLow, ms, msHigh }], {
    rows: [{ ...row, msLow: 0.9, ms: 1, msHigh: 1.1 }],
  });
  expect(baseline).toEqual({ ms: 1, change: ms - 1, withinNoise });
});

test.each([
  ['m.gguf', ggufBytes(ggufContents(tinyModel(), 'Q4_0')), 'Q4_0'],
  ['m.safetensors', safetensorsBytes(tinyModel().tensors, 'BF16'), 'BF16'],
])("times the weights of %s, with each route's error", async (name, bytes, type) => {
  const { rows } = JSON.parse(await bench('--model', fileOf(name, bytes), '--m', '2', '--format', 'json'));
  expect(rows.length).toBeGreaterThanOrEqual(12);
  for (const { tensor, route, error, kernelError } of rows) {
    expect(tensor).toContain(`(${type})`);
    expect(kernelError).toBeLessThan(1e-6);
    // Rounding to 8 bits leaves about 1/254 of the size of uniform values.
    expect(error).toBeCloseTo(route.startsWith('int8') ? 1 / 254 : 0, route.startsWith('int8') ? 2 : 5);
  }
});

test.each([
  [['--op', 'conv'], /Expected one of matmul/],
  [['--m', '0'], /Expected an integer from 1/],
  [['--k', '4,096'], /write 4096/],
  [['--block-size', '24'], /block size must .*16/],
  [['--m', '4096', '--n', '65536', '--k', '65536'], /too large/],
  [['--model', 'absent.gguf'], /no file or folder absent.gguf/],
  [['--model', 'absent.gguf', '--k', '4'], /cannot be used with/],
  [['--baseline', 'package.json'], /cannot use the baseline package.json: format must/],
])('refuses %j', async (flags, message) => {
  expect(await nibblekit(['bench', ...flags])).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
});
