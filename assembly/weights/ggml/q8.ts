// Q8_0: 32 weights in signed bytes, as d@0 qs[32]@2. A weight is d · q, and its code is q + 128.
import { GgmlBlock } from './block';

// @inline
export function readQ8_0(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at);
  block.setCodes(0, v128.xor(v128.load(at + 2), i8x16.splat(-128)));
  block.setCodes(16, v128.xor(v128.load(at + 18), i8x16.splat(-128)));
}
