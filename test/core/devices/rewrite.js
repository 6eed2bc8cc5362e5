// A copy of a shipped binary that can stand in for any CPU. Words at the start of its memory say how the two relaxed dot
// products behave, and may override the forms that start-up chooses. So one compilation serves every device.
import binaryen from 'assemblyscript/binaryen';
import { parseModule } from '../../../scripts/wasm-text.js';
import { CODES, PAIRS, WORDS } from './settings.js';

const word = (name) => `(i32.load (i32.const ${4 * WORDS.indexOf(name)}))`;
const is = (value, number) => `(i32.eq ${value} (i32.const ${number}))`;
const [X, CODE_BYTES, LOW, HIGH] = ['$x', '$codes', '$low', '$high'].map((name) => `(local.get ${name})`);

/** Items `first`, `first + 2`, ... of `width` bytes, from $low and then $high. */
function everyOther(width, first) {
  const bytes = Array.from({ length: 16 }, (_, i) => (2 * Math.floor(i / width) + first) * width + (i % width));
  return `(i8x16.shuffle ${bytes.join(' ')} ${LOW} ${HIGH})`;
}

/** Sets $low and $high to the exact sums of the eight pairs of products. */
function sumPairs(reading) {
  const sums = (half) => `(i32x4.dot_i16x8_s (i16x8.extend_${half}_i8x16_s ${X})
    (select (i16x8.extend_${half}_i8x16_s ${CODE_BYTES}) (i16x8.extend_${half}_i8x16_u ${CODE_BYTES})
      ${is(reading, CODES.indexOf('signed'))}))`;
  return `(if ${is(reading, CODES.indexOf('truncated'))}
      (then (local.set $codes (v128.and ${CODE_BYTES} (i8x16.splat (i32.const 0x7f))))))
    (local.set $low ${sums('low')}) (local.set $high ${sums('high')})`;
}

const IS_EXACT = is(word('pairs'), PAIRS.indexOf('exact'));
const NARROWED = `(select (i16x8.narrow_i32x4_s ${LOW} ${HIGH}) ${everyOther(2, 0)}
  ${is(word('pairs'), PAIRS.indexOf('saturating'))})`;

/** The 16-bit dot cannot be exact. Beside an exact 32-bit one it drops the top bit, so that nothing may rely on it. */
const DOT_PRODUCTS = `
  (func $dot16 (param $x v128) (param $codes v128) (result v128) (local $low v128) (local $high v128)
    ${sumPairs(`(select (i32.const ${CODES.indexOf('truncated')}) ${word('codes')} ${IS_EXACT})`)}
    ${NARROWED})
  (func $dot32 (param $x v128) (param $codes v128) (param $sum v128) (result v128) (local $low v128) (local $high v128)
    ${sumPairs(word('codes'))}
    (i32x4.add (local.get $sum)
      (select (i32x4.add ${everyOther(4, 0)} ${everyOther(4, 1)}) (i32x4.extadd_pairwise_i16x8_s ${NARROWED}) ${IS_EXACT})))`;

export function asAnyDevice(bytes) {
  const choosers = [];
  const text = binaryen
    .readBinary(bytes)
    .emitText()
    .replaceAll('(i16x8.relaxed_dot_i8x16_i7x16_s', '(call $dot16')
    .replaceAll('(i32x4.relaxed_dot_i8x16_i7x16_add_s', '(call $dot32')
    .replace(/\(export "(best\w+)" \(func (\S+?)\)\)/g, (_, name, func) => {
      choosers.push(`(func $${name} (result i32) (select ${word(name)} (call ${func}) ${word(name)}))`);
      return `(export "${name}" (func $${name}))`;
    });
  if (text.includes('relaxed_dot') || choosers.length !== 3) throw new Error('the binary was not wholly rewritten');
  return parseModule(`${text.trimEnd().slice(0, -1)}${choosers.join('\n')}${DOT_PRODUCTS})`).emitBinary();
}
