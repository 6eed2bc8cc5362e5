// From ggml's blocks to the arrays of a BlockQuantized, with every weight kept exactly. That has codes of 4 or 8 bits only, so
// wider ones become bytes around the default zero point of 128.
import { joinPairs } from '../../blocks/codes';
import { splatLane } from '../../lanes';
import { widenCarefully } from '../halves';
import { GgmlBlock } from './block';
import { GgmlCode, readBlock } from './types';

// @inline
function storeGroups(to: usize, groups: u32, half: v128, factors: usize): void {
  if (groups == 1) return v128.store32_lane(to, half, 0);
  for (let group: u32 = 0; group < groups; group += 4) {
    const four = i32x4.extend_low_i16x8_s(v128.load8x8_s(factors + group));
    v128.store(to + group * 4, f32x4.mul(f32x4.convert_i32x4_s(four), half));
  }
}

/** A unit of work is a block, which has `values` weights in `blockBytes` bytes, and becomes `groups` scales. */
// @shared
@unmanaged
export class GgmlImport {
  type: GgmlCode;
  values: u32;
  blockBytes: u32;
  groups: u32;
  bits: u32;
  zeroPoint: u32;
  source: usize;
  data: usize;
  scales: usize;
  /** 0 for none. */
  offsets: usize;
}

export function importGgml(begin: u32, end: u32, block: GgmlBlock, job: GgmlImport): void {
  const values = job.values;
  const groups = job.groups;
  const bits = job.bits;
  const scales = job.scales;
  const offsets = job.offsets;
  const shift = i8x16.splat(<i8>(128 - job.zeroPoint));
  const factors = changetype<usize>(block);
  let data = job.data + begin * ((values * bits) / 8);
  for (let index = begin; index < end; index++) {
    const at = index * groups * 4;
    readBlock(job.type, job.source + index * job.blockBytes, block);
    const halves = widenCarefully(i32x4.replace_lane(i32x4.splat(block.scale), 1, block.offset), false);
    storeGroups(scales + at, groups, splatLane(halves, 0), factors + offsetof<GgmlBlock>('scaleFactors'));
    if (offsets)
      storeGroups(offsets + at, groups, splatLane(halves, 1), factors + offsetof<GgmlBlock>('offsetFactors'));
    for (let column: u32 = 0; column < values; column += 32, data += 4 * bits) {
      const first = v128.load(block.codesAt(column));
      const second = v128.load(block.codesAt(column + 16));
      if (bits == 4) {
        v128.store(data, joinPairs(first, second, 4));
      } else {
        v128.store(data, i8x16.add(first, shift));
        v128.store(data + 16, i8x16.add(second, shift));
      }
    }
  }
}
