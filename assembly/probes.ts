// Loops that measure the best this device can do: how fast it issues multiply-adds, and how fast it reads memory. The
// benchmarks draw their rooflines from them. They are built as a module of their own, apart from the kernels.
import { fence, loadSplat, multiplyAdd, storePair, unrolled, vectors } from './lanes';
import { Byte16, Byte32, dotAdd, DotForm, formOf, Short, Wide } from './matmul/dot';

export { bestDotForm, bestTileRows } from './matmul/device';

/**
 * Each round is 48 multiply-adds of vectors, in chains that wait neither for each other nor for memory. 12 chains fill x86's
 * registers, and their results lie apart so that V8's 256-bit pass leaves them alone. With `isPaired` there are 24, which fit
 * once the pass has joined them.
 */
// @inline
function repeat<Form>(areFloats: bool, isPaired: bool, rounds: u32, at: usize): void {
  const factor = loadSplat(at + 24 * 16);
  const sums = vectors(24);
  for (let i: u32 = 0; i < unrolled(24); i++) if (isPaired || i % 2 == 0) sums[i] = v128.load(at, i * 16);
  for (; rounds > 0; rounds--) {
    for (let step: u32 = 0; step < unrolled(4); step++) {
      for (let i: u32 = 0; i < unrolled(24); i++) {
        if (isPaired ? step < 2 : i % 2 == 0)
          sums[i] = areFloats
            ? multiplyAdd(sums[i], factor, factor)
            : dotAdd(formOf<Form>(), sums[i], factor, sums[i], false);
      }
      if (fence(at, step)) break;
    }
  }
  for (let i: u32 = 0; i < unrolled(24); i++) if (isPaired || i % 2 == 0) v128.store(at, sums[i], i * 16);
}

export function issueFloat(isPaired: bool, rounds: u32, at: usize): void {
  if (isPaired) repeat<Wide>(true, true, rounds, at);
  else repeat<Wide>(true, false, rounds, at);
}

function repeatDot<Form>(isPaired: bool, rounds: u32, at: usize): void {
  if (isPaired) repeat<Form>(false, true, rounds, at);
  else repeat<Form>(false, false, rounds, at);
}

export function issueDot(form: DotForm, isPaired: bool, rounds: u32, at: usize): void {
  if (form == DotForm.wide) repeatDot<Wide>(isPaired, rounds, at);
  else if (!ASC_FEATURE_RELAXED_SIMD) repeatDot<Short>(isPaired, rounds, at);
  else if (form == DotForm.byte16) repeatDot<Byte16>(isPaired, rounds, at);
  else repeatDot<Byte32>(isPaired, rounds, at);
}

/** Reads every byte once, and leaves their union in 32 bytes at `out`. `bytes` is a multiple of 128. */
export function stream(at: usize, bytes: usize, out: usize): void {
  let even = i32x4.splat(0);
  let odd = even;
  for (const end = at + bytes; at < end; at += 128) {
    for (let pair: u32 = 0; pair < unrolled(4); pair++) {
      even = v128.or(even, v128.load(at, pair * 32));
      odd = v128.or(odd, v128.load(at, pair * 32 + 16));
    }
  }
  storePair(out, 0, even, odd);
}
