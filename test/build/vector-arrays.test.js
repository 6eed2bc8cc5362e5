import { expect, test } from 'vitest';
import { compileSources, instantiate } from './helpers.js';

const lanes = `
// @inline
export function unrolled(count: u32): u32 { return count; }
export declare function vectors(count: u32): v128[];`;

const compile = (code) =>
  compileSources({
    lanes,
    entry: `import { unrolled, vectors } from './lanes';\nexport function f(n: u32): i32 { ${code} }`,
  });

test('an array of vectors acts as one, with constant indices and with others', async () => {
  const { bytes } = await compile(`
    const sums = vectors(7);
    for (let i: u32 = 0; i < unrolled(3); i++) sums[2 * i + 1] = i32x4.add(sums[2 * i], i32x4.splat(i + 1));
    for (let i: u32 = 1; i < 7; i++) sums[i] = i32x4.add(sums[i], sums[i - 1]);
    return i32x4.extract_lane(sums[n], 3);`);
  const { f } = instantiate(bytes);
  expect([0, 1, 2, 3, 4, 5, 6].map((n) => f(n))).toEqual([0, 1, 1, 3, 3, 6, 6]);
  expect(() => f(7)).toThrow(/unreachable/);
});

test.each([
  ['a length that is no constant', 'const a = vectors(n); return 0;', /with N from 1 to 32/],
  ['no declaration', 'vectors(2); return 0;', /may only be used/],
  ['two lengths', '{ const a = vectors(2); } { const a = vectors(3); } return 0;', /two lengths/],
  ['the array as a value', 'const a = vectors(2); const b = a; return 0;', /Cannot find name 'a'/],
  ['an assignment as a value', 'const a = vectors(2); v128.store(0, (a[0] = a[1])); return 0;', /ERROR/],
])('%s stops the build', async (_, code, message) => {
  await expect(compile(code)).rejects.toThrow(message);
});

test('an inlined function reads and writes the array that it is given, and may pass it on', async () => {
  const entry = `import { vectors } from './lanes';
    // @inline
    function raise(values: v128[], index: u32, by: u32): void {
      values[index] = i32x4.add(values[index - 1], i32x4.splat(by));
    }
    // @inline
    function raiseTwice(first: v128[], second: v128[], by: u32): void {
      raise(first, 1, by);
      raise(first, 2, by);
      second[0] = first[2];
      raise(second, 1, 100);
    }
    export function f(n: u32): i32 {
      const a = vectors(3);
      const b = vectors(2);
      raiseTwice(a, b, n);
      return i32x4.extract_lane(a[1], 0) * 1000 + i32x4.extract_lane(b[1], 0);
    }`;
  expect(instantiate((await compileSources({ lanes, entry })).bytes).f(3)).toBe(3106);
  await expect(compileSources({ lanes, entry: entry.replace('second, 1,', 'second, 2,') })).rejects.toThrow(
    /values\$2/,
  );
  await expect(compileSources({ lanes, entry: entry.replace('// @inline', '') })).rejects.toThrow(/only an inlined/);
});
