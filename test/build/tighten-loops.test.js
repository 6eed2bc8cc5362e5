import binaryen from 'assemblyscript/binaryen';
import { beforeAll, expect, test } from 'vitest';
import { hoistConstants, joinSplatLoads, tightenLoops } from '../../scripts/tighten-loops.js';
import { compileSources, instantiate } from './helpers.js';

const entry = `export function scale(at: usize, end: usize): void {
  for (; at < end; at += 16) {
    const product = i32x4.mul(i32x4.splat(load<i32>(at + 4)), i32x4(1, 2, 3, 4));
    v128.store(at, i32x4.max_s(product, i32x4.splat(0)));
  }
}`;
const textOf = (bytes) => binaryen.readBinary(bytes).emitText();

let bytes, text;
beforeAll(async () => {
  ({ bytes } = await compileSources({ entry }));
  text = textOf(bytes);
});

test('joins the load, hoists the constant but not zero, and changes no result', () => {
  const { plain, named } = tightenLoops(bytes);
  const [before, loop] = textOf(plain).split('(loop');
  expect(loop).toContain('v128.load32_splat offset=4');
  expect(before).toContain('v128.const i32x4 0x00000001 0x00000002');
  expect(loop.match(/v128\.const[^)]*/g)).toEqual([`v128.const i32x4${' 0x00000000'.repeat(4)}`]);
  expect(textOf(named)).toContain('$entry/scale');
  expect(textOf(plain)).not.toContain('$entry/scale');

  const { memory, scale } = instantiate(plain);
  const words = new Int32Array(memory.buffer, 1024, 8);
  words.set([0, 5, 0, 0, 0, -1, 0, 0]);
  scale(1024, 1056);
  expect([...words]).toEqual([5, 10, 15, 20, 0, 0, 0, 0]);
});

test.each([
  ['a splat is spelled otherwise', joinSplatLoads, () => text.replaceAll('i32x4.splat', 'i32.splat'), 'no splat'],
  [
    'some splats are spaced otherwise',
    joinSplatLoads,
    () => `${text}(i32x4.splat(i32.load)`,
    'a splat of a load is left',
  ],
  ['functions are indented otherwise', hoistConstants, () => text.replace(/^ /gm, '  '), 'tell the functions apart'],
  ['a loop is spelled otherwise', hoistConstants, () => text.replaceAll('(loop', '( loop'), 'no vector constant'],
  [
    'constants have other lanes',
    hoistConstants,
    () => text.replaceAll('const i32x4', 'const i8x16'),
    'is left in a loop',
  ],
  ['zero is spelled otherwise', hoistConstants, () => text.replaceAll('0x00000000', '0'), 'took zero'],
])('stops the build when %s', (_, rewrite, changedText, message) => {
  expect(() => rewrite(text)).not.toThrow();
  expect(() => rewrite(changedText())).toThrow(message);
});
