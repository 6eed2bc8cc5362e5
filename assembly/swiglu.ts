// SwiGLU, the gated activation of Llama's feed-forward layers: out = gate · sigmoid(gate) · up, element by element.
import { sigmoid } from './exp';
import { storeUpTo } from './lanes';

export function swiglu(length: i32, gate: usize, up: usize, out: usize): void {
  for (let at: usize = 0; length > 0; length -= 4, at += 16) {
    const g = v128.load(gate + at);
    storeUpTo(out + at, f32x4.mul(f32x4.mul(g, sigmoid(g)), v128.load(up + at)), length);
  }
}
