// What matmul sees of any weight format: a run of a panel's blocks, as codes, zero points and lines of float scales.
import { unrolled } from '../lanes';
import { Coding, LINE, Matrix } from '../matrix';
import { HALVES_BYTES, offsetsOf, scalesOf } from './scales';

/** An absent part has address 0. The record is followed by room for its decoded scales and offsets. */
@unmanaged
export class Run {
  codes: usize;
  scales: usize;
  /** Whether the scales are still halves, which a kernel that reads each only once widens itself. */
  hasHalves: bool;
  offsets: usize;
  zeros: usize;
  fractions: usize;
}

// @inline
export function runBytes(blocks: u32): u32 {
  return (1 + 2 * blocks) * LINE;
}

/** Opens `count` blocks from `block` on, with the weights just as the format defines them. */
export function openRun(run: Run, w: Matrix, panel: u32, block: u32, count: u32, mayKeepHalves: bool): void {
  const room = changetype<usize>(run) + LINE;
  const keepsHalves = mayKeepHalves && w.coding == Coding.f16 && !w.hasOddHalves && !w.offsets && !w.fractions;
  run.hasHalves = keepsHalves;
  run.codes = w.codesAt(panel, block * w.blockSize);
  run.scales = keepsHalves
    ? w.scales + panel * w.scaleBytes + block * HALVES_BYTES
    : scalesOf(w, panel, block, count, room);
  run.offsets = offsetsOf(w, panel, block, count, room + count * LINE);
  run.zeros = w.zerosAt(panel, block);
  run.fractions = w.fractionsAt(panel, block);
}

/** The integer kernels subtract a whole number from each code. Whatever else the zero point holds moves into the offset. */
export function centreRun(run: Run, w: Matrix, count: u32): void {
  const fractions = run.fractions;
  if (!fractions && w.centre == w.zeroPoint) return;
  const scales = run.scales;
  const offsets = run.offsets;
  const centred = changetype<usize>(run) + (1 + count) * LINE;
  const shared = f32x4.splat(<f32>(<i32>(w.zeroPoint - w.centre)));
  for (let at: usize = 0; at < count * LINE; at += LINE) {
    for (let part: u32 = 0; part < unrolled(4); part++) {
      const rest = f32x4.mul(
        fractions ? v128.load(fractions + at, part * 16) : shared,
        v128.load(scales + at, part * 16),
      );
      v128.store(
        centred + at,
        f32x4.sub(offsets ? v128.load(offsets + at, part * 16) : f32x4.splat(0), rest),
        part * 16,
      );
    }
  }
  run.offsets = centred;
}
