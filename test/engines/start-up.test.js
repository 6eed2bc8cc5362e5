// What createKernels chooses and reports on each version of Node, and on CPUs that this one is made to resemble.
import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { node, PASS, runIn, WIDE_NODES } from './engines.js';
import { functionsIn } from './machine-code.js';

/** Makes kernels with each of the options in turn, and multiplies with them. `module` is a path, which is compiled once. */
async function startEach({ createKernels }, options) {
  const { readFileSync } = process.getBuiltinModule('node:fs');
  const path = options.find(({ module }) => module)?.module;
  const module = path && new WebAssembly.Module(readFileSync(path));
  const infos = [];
  for (const each of options) {
    try {
      const nk = await createKernels({ ...each, module: each.module && module });
      nk.matmul(new Float32Array(64 * 256), nk.pack({ rows: 256, cols: 256, data: new Float32Array(256 * 256) }));
      infos.push({ ...nk.info, ...nk.info.forms });
    } catch ({ name, message }) {
      infos.push(`${name}: ${message}`);
    }
  }
  return infos;
}

const infosOf = async (command, ...options) => (await runIn(command, startEach, options)).result;
const RELAXED_FILE = resolve('dist/relaxed.wasm');
const WIDE = { vectors: '256-bit', tile: '4x16', notes: [] };
const narrowBecause = (reason) => ({ vectors: '128-bit', tile: '2x16', notes: [expect.stringMatching(reason)] });

describe.each(WIDE_NODES)('wideVectors in Node %i', (version) => {
  async function runPrinting(...options) {
    const { result, printed } = await runIn(node(version, '--no-liftoff', '--print-wasm-code'), startEach, options);
    const functions = functionsIn(printed);
    return { infos: result, functions, isWidened: functions.some(({ wide }) => wide > 0) };
  }

  test('is never turned on unasked', async () => {
    const narrow = { vectors: '128-bit', notes: [] };
    expect(await runPrinting({}, { wideVectors: false })).toMatchObject({ infos: [narrow, narrow], isWidened: false });
  });

  test('does not reuse the machine code of earlier kernels', async () => {
    const [first, second] = [await runPrinting({}), await runPrinting({ wideVectors: true })];
    expect(second.isWidened).toBe(true);
    const { functions } = await runPrinting({}, { wideVectors: true });
    expect(functions).toEqual([...first.functions, ...second.functions]);
  });

  test('holds for threads, for both builds, and for later kernels', async () => {
    expect(await runPrinting({ wideVectors: true, threads: 2 }, { simd: 'simd128' })).toMatchObject({
      infos: [
        { ...WIDE, threads: 2 },
        { ...WIDE, simd: 'simd128' },
      ],
      isWidened: true,
    });
  });

  test('takes a precompiled module, unless that has run already', async () => {
    const [plain, wide] = [{ module: RELAXED_FILE }, { module: RELAXED_FILE, wideVectors: true }];
    expect(await infosOf(node(version), wide)).toMatchObject([WIDE]);
    expect((await infosOf(node(version), plain, wide))[1]).toMatchObject(narrowBecause(/module ran before/));
  });

  test('is on in the command, unless that is told otherwise', () => {
    const bench = ['dist/cli.js', 'bench', '--op', 'add', '--m', '1', '--format', 'json'];
    const widthOf = (...flags) => JSON.parse(execFileSync(node(version)[0], [...bench, ...flags])).device.forms.vectors;
    expect([widthOf(), widthOf('--no-wide-vectors')]).toEqual(['256-bit', '128-bit']);
  });

  test("follows the user's own flags", async () => {
    expect(await infosOf(node(version, PASS.replaceAll(/\b-/g, '_')), {})).toMatchObject([WIDE]);
    const off = [PASS, PASS.replace('--', '--no-')];
    expect(await infosOf(node(version, ...off), { wideVectors: true })).toMatchObject([narrowBecause(/started with/)]);
    const noAvx2 = await infosOf(node(version, PASS, '--no-enable-avx2'), { wideVectors: true });
    expect(noAvx2).toMatchObject([narrowBecause(/AVX2/)]);
  });
});

test('wideVectors leaves a note in Node 22, whose pass widens nothing, and must be a boolean', async () => {
  expect(await infosOf(node(22, PASS), { wideVectors: true }, { wideVectors: 256 })).toMatchObject([
    narrowBecause(/tested on Node 24 and 26/),
    expect.stringMatching(/^TypeError: wideVectors must be/),
  ]);
});

describe('on x86 without AVX', () => {
  async function multiplyExtremes({ createKernels, hashExtremes, hashOperations }, { simd, everyOperation }) {
    const nk = await createKernels({ simd, wideVectors: true });
    return { info: nk.info, hashes: hashExtremes(nk, [1, 6]), operations: everyOperation && hashOperations(nk) };
  }

  const inEachTier = [22, 24].flatMap((version) =>
    ['--liftoff-only', '--no-liftoff'].map((tier) => [
      `Node ${version} ${tier}`,
      () => node(version, '--no-enable-avx', tier),
    ]),
  );
  const onAnAtom = ['Node 24 on an emulated Atom', () => ['qemu-x86_64', '-cpu', 'Denverton,check=off', ...node(24)]];

  let right;
  test.each([...inEachTier, onAnAtom])('%s: the default build is right', async (name, command) => {
    right ??= (await runIn(node(24), multiplyExtremes, { simd: 'simd128', everyOperation: true })).result;
    // The baseline tier is where the faults are, and emulation is slow.
    const everyOperation = name.endsWith('--liftoff-only');
    const { info, hashes, operations } = (await runIn(command(), multiplyExtremes, { simd: 'auto', everyOperation }))
      .result;
    expect(hashes).toEqual(right.hashes);
    if (everyOperation) expect(operations).toEqual(right.operations);
    expect(info).toMatchObject({ simd: 'simd128', forms: { vectors: '128-bit' } });
    expect(info.notes).toContainEqual(expect.stringContaining('without AVX'));
  });

  test.each(inEachTier)('%s: the relaxed build is refused, also precompiled', async (_, command) => {
    const refusal = expect.stringMatching(/^RangeError: .* without AVX/);
    expect(await infosOf(command(), { simd: 'relaxed' }, { module: RELAXED_FILE })).toEqual([refusal, refusal]);
  });
});
