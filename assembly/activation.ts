// Activation functions, element by element: out = f(x), or in the gated form f(x) · up. `out` may be an input.
// SwiGLU is the gated form of silu(x) = x · sigmoid(x), and GeGLU that of gelu(x) = x · Φ(x).
import { sigmoid, tanh } from './exp';
import { normalDistribution, tanhApproximation } from './gelu';
import { storeUpTo } from './lanes';
import { elementsIn, STRETCH } from './stretch';

// @shared
export const enum Curve {
  silu,
  gelu,
  geluByTanh,
  sigmoid,
  tanh,
}

// @shared
@unmanaged
export class Activation {
  curve: Curve;
  length: u32;
  x: usize;
  /** 0 where it is not gated. */
  up: usize;
  out: usize;
}

// @inline
function valuesAt(curve: Curve, isGated: bool, x: usize, up: usize, at: usize): v128 {
  const v = v128.load(x + at);
  if (curve == Curve.sigmoid) return sigmoid(v);
  if (curve == Curve.tanh) return tanh(v);
  const share = curve == Curve.silu ? sigmoid(v) : curve == Curve.gelu ? normalDistribution(v) : tanhApproximation(v);
  return isGated ? f32x4.mul(f32x4.mul(v, share), v128.load(up + at)) : f32x4.mul(v, share);
}

/** Both vectors of a pair are worked out before either is stored, so that V8 can join them. */
// @inline
function activateAll(curve: Curve, isGated: bool, left: i32, x: usize, up: usize, out: usize): void {
  for (; left >= 8; left -= 8, x += 32, up += 32, out += 32) {
    const first = valuesAt(curve, isGated, x, up, 0);
    const second = valuesAt(curve, isGated, x, up, 16);
    v128.store(out, first);
    v128.store(out, second, 16);
  }
  for (; left > 0; left -= 4, x += 16, up += 16, out += 16) storeUpTo(out, valuesAt(curve, isGated, x, up, 0), left);
}

export function activate(begin: u32, end: u32, _scratch: usize, job: Activation): void {
  const count = elementsIn(begin, end, STRETCH, job.length);
  const at = begin * STRETCH * 4;
  const x = job.x + at;
  const up = job.up + at;
  const out = job.out + at;
  const curve = job.curve;
  if (curve == Curve.silu) activateAll(Curve.silu, true, count, x, up, out);
  else if (curve == Curve.sigmoid) activateAll(Curve.sigmoid, false, count, x, up, out);
  else if (curve == Curve.tanh) activateAll(Curve.tanh, false, count, x, up, out);
  else if (curve == Curve.gelu && job.up) activateAll(Curve.gelu, true, count, x, up, out);
  else if (curve == Curve.gelu) activateAll(Curve.gelu, false, count, x, up, out);
  else if (job.up) activateAll(Curve.geluByTanh, true, count, x, up, out);
  else activateAll(Curve.geluByTanh, false, count, x, up, out);
}
