// Loops that measure the best this device can do: how fast it issues multiply-adds, and how fast it reads memory. The
// benchmarks draw their rooflines from them. They are built as a module of their own, apart from the kernels.
import { fence, multiplyAdd, unrolled, vectors } from './lanes';
import { Byte16, Byte32, dotAdd, DotForm, formOf, Short, Wide } from './matmul/dot';

export { bestDotForm, bestHighCodes } from './matmul/device';

/** Each round is 48 multiply-adds of vectors, in 12 chains that wait neither for each other nor for memory. */
// @inline
function repeat<Form>(areFloats: bool, rounds: u32, at: usize): void {
  const factor = v128.load(at + 192);
  const sums = vectors(12);
  for (let i: u32 = 0; i < unrolled(12); i++) sums[i] = v128.load(at, i * 16);
  for (; rounds > 0; rounds--) {
    for (let step: u32 = 0; step < unrolled(4); step++) {
      for (let i: u32 = 0; i < unrolled(12); i++) {
        sums[i] = areFloats
          ? multiplyAdd(sums[i], factor, factor)
          : dotAdd(formOf<Form>(), sums[i], factor, sums[i], false);
      }
      if (fence(at, step)) break;
    }
  }
  for (let i: u32 = 0; i < unrolled(12); i++) v128.store(at, sums[i], i * 16);
}

export function issueFloat(rounds: u32, at: usize): void {
  repeat<Wide>(true, rounds, at);
}

function repeatDot<Form>(rounds: u32, at: usize): void {
  repeat<Form>(false, rounds, at);
}

export function issueDot(form: DotForm, rounds: u32, at: usize): void {
  if (form == DotForm.wide) repeatDot<Wide>(rounds, at);
  else if (!ASC_FEATURE_RELAXED_SIMD) repeatDot<Short>(rounds, at);
  else if (form == DotForm.byte16) repeatDot<Byte16>(rounds, at);
  else repeatDot<Byte32>(rounds, at);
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
