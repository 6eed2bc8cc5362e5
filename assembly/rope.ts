// Rotary position embedding (RoPE) of x[tokens][heads][headDim].
//
// The elements of a head form pairs, and each pair is rotated by an angle that depends on the token's position. Pair i,
// (a, b), becomes (a · cos - b · sin, a · sin + b · cos), with entry i of that position's row in the two tables.
// If `interleaved`, pair i is elements 2i and 2i + 1. Otherwise it is elements i and i + pairs, one from each half.
// A head may be longer than its pairs, and its remaining elements are copied.
import { storeUpTo, unrolled, vectors } from './lanes';

/** A unit of work is a token. */
// @shared
@unmanaged
export class Rotation {
  heads: u32;
  headDim: u32;
  pairs: u32;
  interleaved: u32;
  x: usize;
  cos: usize;
  sin: usize;
  /** Token t uses the row `positions[t]`, or `position + t` if `positions` is 0. */
  position: u32;
  positions: usize;
  out: usize;
}

// @inline
function turned(isSecond: bool, a: v128, b: v128, cos: v128, sin: v128): v128 {
  return isSecond ? f32x4.add(f32x4.mul(a, sin), f32x4.mul(b, cos)) : f32x4.sub(f32x4.mul(a, cos), f32x4.mul(b, sin));
}

/** Eight pairs from the two halves of a head. Neighbouring vectors are stored together, so that V8 can join them. */
// @inline
function rotateEight(x: usize, partners: usize, cos: usize, sin: usize, out: usize, partnersOut: usize): void {
  const results = vectors(4);
  for (let i = 0; i < unrolled(2); i++) {
    const a = v128.load(x, i * 16);
    const b = v128.load(partners, i * 16);
    const c = v128.load(cos, i * 16);
    const s = v128.load(sin, i * 16);
    results[i] = turned(false, a, b, c, s);
    results[2 + i] = turned(true, a, b, c, s);
  }
  for (let i = 0; i < unrolled(2); i++) v128.store(out, results[i], i * 16);
  for (let i = 0; i < unrolled(2); i++) v128.store(partnersOut, results[2 + i], i * 16);
}

// @inline
function rotateHead(interleaved: bool, pairs: u32, x: usize, cos: usize, sin: usize, out: usize): void {
  const partner = interleaved ? 16 : pairs * 4;
  const step = interleaved ? 32 : 16;
  let left: i32 = pairs;
  for (; !interleaved && left >= 8; left -= 8, x += 32, out += 32, cos += 32, sin += 32) {
    rotateEight(x, x + partner, cos, sin, out, out + partner);
  }
  for (; left > 0; left -= 4, x += step, out += step, cos += 16, sin += 16) {
    const first = v128.load(x);
    const second = v128.load(x + partner);
    const a = interleaved ? v128.shuffle<u32>(first, second, 0, 2, 4, 6) : first;
    const b = interleaved ? v128.shuffle<u32>(first, second, 1, 3, 5, 7) : second;
    const c = v128.load(cos);
    const s = v128.load(sin);
    const newA = turned(false, a, b, c, s);
    const newB = turned(true, a, b, c, s);
    if (interleaved) {
      storeUpTo(out, v128.shuffle<u32>(newA, newB, 0, 4, 1, 5), 2 * left);
      if (left > 2) storeUpTo(out + 16, v128.shuffle<u32>(newA, newB, 2, 6, 3, 7), 2 * left - 4);
    } else {
      storeUpTo(out, newA, left);
      storeUpTo(out + partner, newB, left);
    }
  }
}

export function rope(begin: u32, end: u32, _scratch: usize, job: Rotation): void {
  const headDim = job.headDim;
  const pairs = job.pairs;
  let x = job.x + begin * job.heads * headDim * 4;
  let out = job.out + begin * job.heads * headDim * 4;
  for (let token = begin; token < end; token++) {
    const row = (job.positions ? load<u32>(job.positions + token * 4) : job.position + token) * pairs * 4;
    const cos = job.cos + row;
    const sin = job.sin + row;
    for (let heads = job.heads; heads > 0; heads--, x += headDim * 4, out += headDim * 4) {
      if (job.interleaved) rotateHead(true, pairs, x, cos, sin, out);
      else rotateHead(false, pairs, x, cos, sin, out);
      for (let i = pairs * 2; i < headDim; i += 4) storeUpTo(out + i * 4, v128.load(x + i * 4), headDim - i);
    }
  }
}
