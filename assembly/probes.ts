// Loops that measure the best this device can do: how fast it issues multiply-adds, and how fast it reads memory. The
// benchmarks draw their rooflines from them. They are built as a module of their own, apart from the kernels.
import { fence, multiplyAdd, unrolled } from './lanes';
import { Byte16, BYTE16, Byte32, BYTE32, dotAdd, formOf, Wide } from './matmul/dot';

export { bestDotForm } from './matmul/dot';

const FLOAT: u32 = 4;

// @inline
function advance(form: u32, sum: v128, factor: v128): v128 {
  return form == FLOAT ? multiplyAdd(sum, factor, factor) : dotAdd(form, sum, factor, sum);
}

/** Each turn is 48 multiply-adds of vectors, in 12 chains that wait neither for each other nor for memory. */
// @inline
function repeat(form: u32, turns: u32, at: usize): void {
  const factor = v128.load(at + 192);
  let a = v128.load(at);
  let b = v128.load(at + 16);
  let c = v128.load(at + 32);
  let d = v128.load(at + 48);
  let e = v128.load(at + 64);
  let f = v128.load(at + 80);
  let g = v128.load(at + 96);
  let h = v128.load(at + 112);
  let i = v128.load(at + 128);
  let j = v128.load(at + 144);
  let k = v128.load(at + 160);
  let l = v128.load(at + 176);
  for (; turns > 0; turns--) {
    for (let step: u32 = 0; step < unrolled(4); step++) {
      a = advance(form, a, factor);
      b = advance(form, b, factor);
      c = advance(form, c, factor);
      d = advance(form, d, factor);
      e = advance(form, e, factor);
      f = advance(form, f, factor);
      g = advance(form, g, factor);
      h = advance(form, h, factor);
      i = advance(form, i, factor);
      j = advance(form, j, factor);
      k = advance(form, k, factor);
      l = advance(form, l, factor);
      if (fence(at, step)) break;
    }
  }
  const first = v128.or(v128.or(v128.or(a, b), v128.or(c, d)), v128.or(e, f));
  v128.store(at, v128.or(first, v128.or(v128.or(v128.or(g, h), v128.or(i, j)), v128.or(k, l))));
}

export function issueFloat(turns: u32, at: usize): void {
  repeat(FLOAT, turns, at);
}

function repeatDot<Form>(turns: u32, at: usize): void {
  repeat(formOf<Form>(), turns, at);
}

export function issueDot(form: u32, turns: u32, at: usize): void {
  if (form == BYTE32) repeatDot<Byte32>(turns, at);
  else if (form == BYTE16) repeatDot<Byte16>(turns, at);
  else repeatDot<Wide>(turns, at);
}

/** Reads every byte once. `bytes` is a multiple of 128. */
export function stream(at: usize, bytes: usize): bool {
  let even = i32x4.splat(0);
  let odd = even;
  for (const end = at + bytes; at < end; at += 128) {
    for (let pair = 0; pair < unrolled(4); pair++) {
      even = v128.or(even, v128.load(at + pair * 32));
      odd = v128.or(odd, v128.load(at + (pair * 32 + 16)));
    }
  }
  return v128.any_true(v128.or(even, odd));
}
