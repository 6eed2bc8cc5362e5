import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { onnxRuntimeEstimate } from '../../src/tools/audit/onnxruntime-estimate.ts';
import { ruleFor } from '../../scripts/counting-rule.js';
import { audit } from '../../src/cli/audit/run.ts';
import { ADD } from '../../src/core/ops/add/op.ts';
import { MATMUL } from '../../src/core/ops/matmul/op.ts';
import { temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { BUILDS, HAS_RELAXED } from '../support/kernels.js';

vi.mock('../../src/cli/output/stdout.ts');

async function reportOf(flags, options) {
  const { code, stdout, stderr } = await nibblekit(['audit', '--format', 'json', ...flags], options);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

afterEach(() => vi.restoreAllMocks());

test('the fixed matrix passes, and covers every route on every build', async () => {
  const report = await reportOf([]);
  expect(report).toMatchObject({ format: 'nibblekit-audit', version: 1, ok: true });
  const builds = new Set(report.routes.map(({ build }) => build));
  expect(builds.size).toBe(HAS_RELAXED ? 4 : 2);
  // Each form of the dot product does different work, which shows that it was really forced.
  const intOpsOf = (name) => report.routes.reduce((sum, { build, intOps }) => sum + (build === name ? intOps : 0), 0);
  expect(new Set([...builds].map(intOpsOf)).size).toBe(builds.size);
  const names = (routes) => routes.map(({ op, route }) => `${op} ${route}`).sort();
  for (const name of builds)
    expect(names(report.routes.filter(({ build }) => build === name))).toEqual(names(BUILDS[0].nk.routes()));
  expect(report.cases.filter(({ op, build }) => op === 'matmul' && build === 'simd128').length).toBeGreaterThanOrEqual(
    84,
  );
});

test('random shapes pass, and a seed repeats them', async () => {
  const [first, again, other] = await Promise.all(
    [7, 7, 8].map((seed) => reportOf(['--random', '150', '--seed', String(seed)])),
  );
  expect(again).toEqual(first);
  expect(other.cases).not.toEqual(first.cases);
});

test.each([
  ['markdown', /^\| simd128 +\| add +\| simd +\|[^]*## What is not counted/m],
  ['csv', /^build,op,route,.*\nsimd128,add,simd,ordinary,repeats=1 length=256,true,256,256,256,0,/],
])('writes %s', async (format, pattern) => {
  expect((await nibblekit(['audit', '--op', 'add', '--format', format])).stdout).toMatch(pattern);
});

describe('a planted fault fails, and its case is named', () => {
  const route = (name) => MATMUL.routes.find((candidate) => candidate.name === name);
  const changeWork = (target, change) => {
    const { work } = target;
    vi.spyOn(target, 'work').mockImplementation((...args) => change(work(...args)));
  };

  test.each([
    [
      'one FLOP too many',
      'add',
      /FAILED add repeats=1 length=256 .*257 FLOPs estimated, 256 executed/,
      () => changeWork(ADD.routes[0], ({ core }) => ({ core: core + 1 })),
    ],
    [
      'a wrong logical count',
      'add',
      /logical count 512 \+ 0, not 256/,
      () => vi.spyOn(ADD, 'logical').mockImplementation(({ rows, cols }) => ({ core: 2 * rows * cols })),
    ],
    [
      'one integer operation too many',
      'matmul',
      /int8-row-tile.*integer operations estimated/,
      () => changeWork(route('int8-row-tile'), (work) => ({ ...work, intOps: work.intOps + 1 })),
    ],
    [
      'a route that runs on another kernel',
      'matmul',
      /int8-block-row.*ran on matmulFloat/,
      () => vi.spyOn(route('int8-block-row'), 'run').mockImplementation(route('f32-tile').run),
    ],
  ])('%s', async (_, op, message, plant) => {
    plant();
    const stderr = vi.spyOn(process.stderr, 'write').mockImplementation(() => true);
    await expect(audit({ op: [op], simd: 'simd128', format: 'table' })).rejects.toThrow(/\d+ of \d+ cases failed/);
    expect(stderr.mock.calls.join('')).toMatch(message);
  });
});

test.each([
  ['f32x4.mul', 'flops', 4],
  ['f64x2.sqrt', 'flops', 2],
  ['f32.div', 'flops', 1],
  ['f32x4.relaxed_madd', 'flops', 8],
  ['i32x4.dot_i16x8_s', 'intOps', 12],
  ['i16x8.add', 'intOps', 8],
  ['i32.add', 'addressOps', 1],
  ['f32x4.nearest'],
  ['f32x4.pmax'],
  ['f32x4.convert_i32x4_s'],
])('%s counts as %s %i', (opcode, counter = undefined, amount = undefined) => {
  expect([ruleFor(opcode)?.counter, ruleFor(opcode)?.amount]).toEqual([counter, amount]);
});

test('arithmetic without a rule is an error', () =>
  expect(() => ruleFor('i16x8.q15mulr_sat_s')).toThrow(/does not cover/));

test.each([
  [64, 24576, [4096, 4096, 1920]],
  [65, 24960, [4160, 6144, 2880]],
])("ONNX Runtime's check values at K = %i", (cols, core, dequantizations) => {
  const estimates = [{ groupIndex: true }, {}, { activations: 'int8-block' }].map((form) =>
    onnxRuntimeEstimate({ m: 6, rows: 32, cols, bias: true, ...form }),
  );
  expect(estimates.map(({ dequantization }) => dequantization)).toEqual(dequantizations);
  expect(estimates.map((estimate) => [estimate.core, estimate.bias])).toEqual([
    [core, 192],
    [core, 192],
    [0, 192],
  ]);
});

describe.skipIf(process.platform === 'win32')('--perf', () => {
  /** `script` stands in for perf. */
  async function hardwareWith(script) {
    const PATH = temporaryFolder();
    if (script) {
      writeFileSync(join(PATH, 'perf'), `#!${process.execPath}\n${script}`);
      chmodSync(join(PATH, 'perf'), 0o755);
    }
    return (await reportOf(['--op', 'add', '--perf'], { env: { PATH } })).hardware;
  }

  const counting = (prefix) => `
    const events = process.argv[process.argv.indexOf('-e') + 1].split(',');
    if (!events[0].startsWith('${prefix}')) process.exit(129);
    for (const event of events) console.error(\`\${500 + 10 * JSON.parse(process.argv.at(-1)).repeats};;\${event};1;100.00;;\`);`;

  test.each([
    ['Intel', 'fp_arith', 10 * (1 + 1 + 4 + 2)],
    ['AMD', 'fp_ret', 10],
  ])("weighs %s's events, and subtracts the baseline", async (_, prefix, counted) => {
    const { status, rows } = await hardwareWith(counting(prefix));
    expect([status, ...rows.map((row) => row.counted)]).toEqual(['measured', counted, counted, counted, counted]);
  });

  test.each([
    [undefined, /perf did not start/],
    ["console.error(`<not supported>;;${process.argv[process.argv.indexOf('-e') + 1]}`)", /is <not supported>/],
    ["console.error(`0;;${process.argv[process.argv.indexOf('-e') + 1]}`)", /do not move/],
  ])('says unavailable, and why (%#)', async (script, reason) => {
    expect(await hardwareWith(script)).toEqual({ status: 'unavailable', reason: expect.stringMatching(reason) });
  });
});
