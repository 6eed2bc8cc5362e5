import { Parser } from 'assemblyscript';
import binaryen from 'assemblyscript/binaryen';
import { describe, expect, test } from 'vitest';
import KernelTransform from '../../scripts/kernel-transform.js';
import { compileSources, instantiate } from './helpers.js';

const lanes = `
// @inline
export function unrolled(count: u32): u32 { return count; }
export const STEPS: u32 = 4;
export const TWICE: u32 = 2 * STEPS;`;

const inFunction = (code) => `import { STEPS, TWICE as EIGHT, unrolled } from './lanes';
const HALF: f32 = 0.5;
let changing: u32 = 4;
export function f(n: u32): u32 { let sum: u32 = 0;
${code}
return sum; }`;

function transform(entry) {
  const parser = new Parser();
  parser.parseFile(entry, 'entry.ts', true);
  parser.parseFile(lanes, 'lanes.ts', false);
  expect(parser.diagnostics).toEqual([]);
  new KernelTransform().afterParse(parser);
}

describe('the unroller', () => {
  test('gives the sums of the loops that it replaces', async () => {
    const loops = [
      'for (let i: u32 = 0; i < unrolled(5); i++) sum = sum * 3 + i + n;',
      'for (let i: u32 = 0; i < unrolled(0); ++i) sum = 99;',
      'for (let i: u32 = 0; i < unrolled(0x10); ++i) sum += i * n;',
      'for (let i: u32 = 0; i < unrolled(STEPS); i++) { sum = sum * 3 + i; if (i == n) break; }',
      'for (let i: u32 = 0; i < unrolled((EIGHT + 1) / 2 - 1); i++) sum = sum * 3 + i + n;',
      'for (let i: u32 = 0; i < unrolled(3); i++) for (let j: u32 = 0; j < unrolled(2); j++) { if (j == n) break; sum = sum * 5 + i + j; }',
    ];
    const withInnerLoop =
      'for (let i: u32 = 0; i < unrolled(3); i++) for (let j: u32 = 0; j < n; j++) { if (j == i) continue; sum = sum * 3 + j; }';
    const all = [...loops, withInnerLoop];
    const functions = all.map(
      (loop, i) => `export function f${i}(n: u32): u32 { let sum: u32 = 0; ${loop} return sum; }`,
    );
    const entry = `import { STEPS, TWICE as EIGHT, unrolled } from './lanes';\n${functions.join('\n')}`;
    const { bytes } = await compileSources({ entry, lanes });
    const compiled = instantiate(bytes);
    all.forEach((loop, i) => {
      const source = `let sum = 0; ${loop.replaceAll(': u32', '')} return sum;`;
      const plain = new Function('unrolled', 'STEPS', 'EIGHT', 'n', source).bind(null, Math.floor, 4, 8);
      for (const n of [0, 1, 2, 4]) expect(compiled[`f${i}`](n), loop).toBe(plain(n));
    });
    expect(
      binaryen
        .readBinary(bytes)
        .emitText()
        .match(/\(loop/g),
    ).toHaveLength(3);
  });

  test.each([
    ['for (let i = 1; i < unrolled(4); i++) sum += i;', 'start at 0'],
    ['for (let i = n; i < unrolled(4); i++) sum += i;', 'start at 0'],
    ['for (let i: u32; i < unrolled(4); i++) sum += i;', 'start at 0'],
    ['for (let i = 0; i < unrolled(4); i += 2) sum += i;', 'step only its counter'],
    ['for (let i = 0; i < unrolled(4); i--) sum += i;', 'step only its counter'],
    ['for (let i = 0; i < unrolled(4); n++) sum += i;', 'step only its counter'],
    ['for (let i = 0; i < unrolled(4); i++, n++) sum += i;', 'step only its counter'],
    ['for (let i = 0; i < unrolled(4); ) sum += i;', 'step only its counter'],
    ['for (let i = 0, j = 0; i < unrolled(4); i++) sum += j;', 'declare one counter'],
    ['for (var i = 0; i < unrolled(4); i++) sum += i;', 'declare one counter'],
    ['for (n = 0; n < unrolled(4); n++) sum += n;', 'declare one counter'],
    ['for (; n < unrolled(4); n++) sum += n;', 'declare one counter'],
    ['for (let i = 0; i <= unrolled(4); i++) sum += i;', 'compare its counter with <'],
    ['for (let i = 0; n < unrolled(4); i++) sum += i;', 'compare its counter with <'],
    ['for (let i = 0; i + 1 < unrolled(4); i++) sum += i;', 'compare its counter with <'],
    ['for (let i = 0; i < unrolled(n); i++) sum += i;', 'module-level constants'],
    ['for (let i = 0; i < unrolled(changing); i++) sum += i;', 'module-level constants'],
    ['for (let i = 0; i < unrolled(HALF); i++) sum += i;', 'module-level constants'],
    ['for (let i = 0; i < unrolled(2.5); i++) sum += i;', 'module-level constants'],
    ['for (let i = 0; i < unrolled(2 - STEPS); i++) sum += i;', 'module-level constants'],
    ['for (let i = 0; i < unrolled(); i++) sum += i;', 'module-level constants'],
    ['const STEPS = 2; for (let i = 0; i < unrolled(STEPS); i++) sum += i;', 'module-level constants'],
    ['for (let i = 0; i < unrolled(1000); i++) sum += i;', 'at most 128'],
    ['for (let i = 0; i < unrolled(4); i++) { if (i == n) continue; sum += i; }', 'not continue'],
    ['for (let i = 0; i < unrolled(4); i++) switch (n) { case 1: continue; }', 'not continue'],
    ['for (let i = 0; i < unrolled(4) - 1; i++) sum += i;', 'may only be used'],
    ['for (let i = 0; unrolled(4) > i; i++) sum += i;', 'may only be used'],
    ['for (let i = 0; i < unrolled(4) && i < n; i++) sum += i;', 'may only be used'],
    ['while (sum < unrolled(4)) sum++;', 'may only be used'],
    ['const bound = unrolled(4);', 'may only be used'],
  ])('refuses %s', (code, message) => {
    expect(() => transform(inFunction(code))).toThrow(new RegExp(`^entry.ts:5: .*${message}`));
  });

  test('refuses an import under another name', () => {
    expect(() => transform("import { unrolled as times } from './lanes';")).toThrow('may only be used');
  });

  test.each(['i++;', 'i = n;'])('refuses a body that changes the counter: %s', async (code) => {
    const entry = inFunction(`for (let i: u32 = 0; i < unrolled(4); i++) { sum += i; ${code} }`);
    await expect(compileSources({ entry, lanes })).rejects.toThrow(/Cannot assign to '.*i' because it is a constant/);
  });
});

describe('// @inline', () => {
  test('inlines the marked function and no other', async () => {
    const entry = `// @inline
      function marked(n: u32): u32 { return n * n; }
      function unmarked(n: u32): u32 { return n * 7; }
      export function f(n: u32): u32 { return marked(n) + unmarked(n); }`;
    const text = binaryen.readBinary((await compileSources({ entry })).bytes).emitText();
    expect(text.match(/\(call \S+/g)).toEqual(['(call $entry/unmarked']);
  });

  test.each(['// @inline\n/** Comment. */\nfunction f(): void {}', '// @inline\nconst a = 1;'])(
    'is refused where it would do nothing: %j',
    (entry) => expect(() => transform(entry)).toThrow('entry.ts:1: // @inline must be on the line just above'),
  );
});
