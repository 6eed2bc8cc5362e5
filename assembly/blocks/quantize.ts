// ONNX Runtime's weight quantizer, in f32, into the planes of a BlockQuantized. With [lo, hi] a block's range widened to 0:
//
//   asymmetric  scale = (hi - lo) / (2^bits - 1), zeroPoint = clamp(rha(-lo / scale))
//   symmetric   scale = -v / 2^(bits - 1), v the end of larger magnitude (lo on a tie)
//   code = clamp(rha(x · (1 / scale) + zeroPoint))
//
// A block with a NaN or an infinity gets a NaN scale. One too small for 1 / scale counts as zeros. Surplus codes are 0.
import { ceilDiv, clamp, firstLanes, lowBytes } from '../lanes';
import { SMALLEST_BLOCK } from '../matrix';
import { isFiniteSpan, spanOf, widthOf } from '../span';
import { storeCodes } from './codes';

/** The float below 0.5: adding it and truncating rounds ties away from zero, and nothing else up. */
const ALMOST_HALF: f32 = 0.49999997;

// @inline
function codesOf(x: usize, count: i32, inverse: v128, zeroPoint: v128, most: v128): v128 {
  const scaled = clamp(f32x4.add(f32x4.mul(v128.load(x), inverse), zeroPoint), f32x4.splat(0), most);
  const codes = i32x4.trunc_sat_f32x4_s(f32x4.add(scaled, f32x4.splat(ALMOST_HALF)));
  return count >= 4 ? codes : v128.and(codes, firstLanes(count));
}

/** A unit of work is a row. `data` and `zeroPoints` start as zeros. With no `zeroPoints` it is symmetric. */
// @shared
@unmanaged
export class BlockQuantizing {
  cols: u32;
  bits: u32;
  blockSize: u32;
  x: usize;
  data: usize;
  scales: usize;
  zeroPoints: usize;
}

export function quantizeBlocks(begin: u32, end: u32, _scratch: usize, job: BlockQuantizing): void {
  const cols = job.cols;
  const bits = job.bits;
  const blockSize = job.blockSize;
  const zeroPoints = job.zeroPoints;
  const blocks = ceilDiv(cols, blockSize);
  const most = <f32>((1 << bits) - 1);
  const mostLanes = f32x4.splat(most);
  let x = job.x + begin * cols * 4;
  let data = job.data + begin * blocks * ((blockSize * bits) / 8);
  let scales = job.scales + begin * blocks * 4;
  for (let row = begin; row < end; row++, x += cols * 4) {
    for (let block: u32 = 0; block < blocks; block++, scales += 4, data += (blockSize * bits) / 8) {
      let from = x + block * blockSize * 4;
      let count: i32 = min(blockSize, cols - block * blockSize);
      const span = spanOf(from, count);
      const low = f32x4.extract_lane(span, 0);
      const high = f32x4.extract_lane(span, 1);
      let zeroPoint = <f32>(1 << (bits - 1));
      let scale: f32;
      if (zeroPoints) {
        scale = <f32>(widthOf(low, high) / <f64>most);
        const place = -low / scale + ALMOST_HALF;
        zeroPoint = scale > 0 && place >= 0 ? min(trunc(place), most) : 0;
        const at = zeroPoints + row * ceilDiv(blocks * bits, 8) + (block * bits) / 8;
        store<u8>(at, load<u8>(at) | ((<u32>zeroPoint) << ((block * bits) % 8)));
      } else {
        scale = (high > -low ? -high : -low) / zeroPoint;
      }
      if (!isFiniteSpan(low, high)) scale = NaN;
      store<f32>(scales, scale);

      const reciprocal: f32 = 1 / scale;
      const inverse = f32x4.splat(abs(reciprocal) < <f32>Infinity ? reciprocal : 0);
      const zero = f32x4.splat(zeroPoint);
      for (let to = data; count > 0; count -= SMALLEST_BLOCK, from += SMALLEST_BLOCK * 4, to += 2 * bits) {
        const codes = lowBytes(
          codesOf(from, count, inverse, zero, mostLanes),
          codesOf(from + 16, count - 4, inverse, zero, mostLanes),
          codesOf(from + 32, count - 8, inverse, zero, mostLanes),
          codesOf(from + 48, count - 12, inverse, zero, mostLanes),
        );
        storeCodes(to, codes, bits);
      }
    }
  }
}
