// add: a + b. swiglu: gate · sigmoid(gate) · up, with the sigmoid from exp(-|gate|), which cannot overflow.
import { raisedExp } from './exp';
import { storeUpTo, TWO_TO_64 } from './lanes';

export function add(length: i32, a: usize, b: usize, out: usize): void {
  for (let at: usize = 0; length > 0; length -= 4, at += 16) {
    storeUpTo(out + at, f32x4.add(v128.load(a + at), v128.load(b + at)), length);
  }
}

export function swiglu(length: i32, gate: usize, up: usize, out: usize): void {
  const one = f32x4.splat(<f32>TWO_TO_64);
  for (let at: usize = 0; length > 0; length -= 4, at += 16) {
    const g = v128.load(gate + at);
    const small = raisedExp(v128.or(g, i32x4.splat(0x80000000)));
    const sigmoid = f32x4.div(v128.bitselect(small, one, i32x4.shr_s(g, 31)), f32x4.add(one, small));
    storeUpTo(out + at, f32x4.mul(f32x4.mul(g, sigmoid), v128.load(up + at)), length);
  }
}
