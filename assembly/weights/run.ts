// What matmul sees of any weight format: a run of a panel's blocks, as codes, zero points and scales.
import { storeVectors, unrolled, vectors } from '../lanes';
import { LINE, Matrix } from '../matrix';
import { offsetsOf, scalesOf, storedOf } from './scales';

/** An absent part has address 0. The record is followed by room for its decoded scales and offsets. */
@unmanaged
export class Run {
  codes: usize;
  scales: usize;
  offsets: usize;
  zeros: usize;
  fractions: usize;
}

// @inline
export function runBytes(blocks: u32): u32 {
  return (1 + 2 * blocks) * LINE;
}

/** Opens `count` blocks from `block` on, with the weights just as the format defines them. */
// @inline
export function openRun(run: Run, w: Matrix, panel: u32, block: u32, count: u32): void {
  const room = changetype<usize>(run) + LINE;
  run.codes = w.codesAt(panel, block * w.blockSize);
  run.scales = scalesOf(w, panel, block, count, room);
  run.offsets = offsetsOf(w, panel, block, count, room + count * LINE);
  run.zeros = w.zerosAt(panel, block);
  run.fractions = w.fractionsAt(panel, block);
}

/**
 * Opens a run for a kernel that decodes each block's own half or factor itself. For factors, the room gets what they multiply:
 * for each superblock a line for the scales, and then one for the offsets.
 */
// @inline
export function openStoredRun(run: Run, w: Matrix, panel: u32, block: u32, count: u32): void {
  const room = changetype<usize>(run) + LINE;
  run.codes = w.codesAt(panel, block * w.blockSize);
  run.scales = storedOf(w, w.scales + panel * w.scaleBytes, block, count, room);
  run.offsets = w.offsets ? storedOf(w, w.offsets + panel * w.offsetBytes, block, count, room + LINE) : 0;
  run.zeros = w.zerosAt(panel, block);
}

/** offset - rest · scale, where the rest of the zero point is its fraction, or else what all blocks have beyond the centre. */
// @inline
function centre(hasFractions: bool, run: Run, w: Matrix, count: u32, to: usize): void {
  const fractions = run.fractions;
  const scales = run.scales;
  const offsets = run.offsets;
  const shared = f32x4.splat(<f32>(<i32>(w.zeroPoint - w.centre)));
  const line = vectors(4);
  for (let at: usize = 0; at < count * LINE; at += LINE) {
    // Only formats with offsets have a centre of their own.
    const hasOffsets = !hasFractions || offsets != 0;
    for (let part: u32 = 0; part < unrolled(4); part++) line[part] = f32x4.splat(0);
    if (hasOffsets) for (let part: u32 = 0; part < unrolled(4); part++) line[part] = v128.load(offsets + at, part * 16);
    for (let part: u32 = 0; part < unrolled(4); part++) {
      const rest = hasFractions ? v128.load(fractions + at, part * 16) : shared;
      line[part] = f32x4.sub(line[part], f32x4.mul(rest, v128.load(scales + at, part * 16)));
    }
    storeVectors(to + at, line, 4);
  }
  run.offsets = to;
}

/** The integer kernels subtract a whole number from each code. Whatever else the zero point holds moves into the offset. */
export function openCentredRun(run: Run, w: Matrix, panel: u32, block: u32, count: u32): void {
  openRun(run, w, panel, block, count);
  const centred = changetype<usize>(run) + (1 + count) * LINE;
  if (run.fractions) centre(true, run, w, count, centred);
  else if (w.centre != w.zeroPoint) centre(false, run, w, count, centred);
}
