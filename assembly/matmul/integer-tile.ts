// The micro-kernel for many activation rows: a tile of 2 or 4 rows by 16 outputs, over a run of unpacked blocks. Two rows make 8
// accumulators, which leaves x86 enough registers for the operands, and four make 16 for ARM. block-sums.ts gives the formula,
// weights/unpack.ts and activations.ts the layouts, and dot.ts the overflow bounds.
//
// For the 16-bit forms both zero points are subtracted already. The byte forms have no room for that, so with z the weights' zero
// point and r the row's, they compute Σ x · code - z · Σ x - r · Σ (code - z).
import { fence, loadSplat, splatLane, unrolled, vectors } from '../lanes';
import { LINE } from '../matrix';
import { numberOf } from '../numbers';
import { CONTINUES, PLACE, ROW_ZERO, SCALE, SLICE_HEADER, sliceBytes, SUM, UNFINISHED, ZERO_TERM } from './activations';
import { addBlock, addOffsetBlock } from './block-sums';
import { dotAdd, formOf, isNarrow, takesBytes, widen } from './dot';

/** A run of one panel, ready for the tiles. All but the codes are a line for each block, and what is absent has address 0. */
@unmanaged
export class TileRun {
  codes: usize;
  scales: usize;
  offsets: usize;
  /** As the accumulators hold their sums. */
  zeroPoints: usize;
  /** Σ (code - z). */
  codeSums: usize;
  sliceColumns: u32;
  /** Four lines where a narrow form parks the sums of an unfinished block. */
  parked: usize;
}

/** The first row's slices run from `x` to `end`. Each further row is `rowStep` on, which is 0 to pair a last row with itself. */
export function multiplyTile<Form, Rows>(run: TileRun, x: usize, end: usize, rowStep: u32, totals: usize): void {
  const form = formOf<Form>();
  const rows = numberOf<Rows>();
  const halfSteps: u32 = takesBytes(form) ? 4 : 8;
  const isHalfSlice = run.sliceColumns == 16;
  const codeBytes = run.sliceColumns * (takesBytes(form) ? 16 : 32);
  const activationBytes = sliceBytes(form, run.sliceColumns);
  const sums = vectors(16);
  const perRow = vectors(4);
  const fourSteps = vectors(4);
  let codes = run.codes;
  let item: usize = 0;
  do {
    if (!isNarrow(form)) {
      for (let row: u32 = 0; row < unrolled(4); row++) {
        if (row < rows) perRow[row] = takesBytes(form) ? loadSplat(x + row * rowStep + ZERO_TERM) : i32x4.splat(0);
      }
      if (takesBytes(form) && run.zeroPoints) {
        const at = run.zeroPoints + item;
        for (let i: u32 = 0; i < unrolled(16); i++) {
          if (i / 4 < rows) sums[i] = i32x4.mul(v128.load(at, (i % 4) * 16), perRow[i / 4]);
        }
      } else {
        for (let i: u32 = 0; i < unrolled(16); i++) if (i / 4 < rows) sums[i] = perRow[i / 4];
      }
    }

    let header: usize;
    let place: u32;
    do {
      header = x;
      for (let step: u32 = 0; step < unrolled(16); step++) {
        if (step < 2 * halfSteps) {
          if (step == halfSteps ? isHalfSlice : step > 0 && fence(x, step)) break;
          for (let row: u32 = 0; row < unrolled(4); row++) {
            // Where every load has a bounds check, as on Android, it pays to load four steps at once.
            if (rows == 4) {
              if (step % 4 == 0) fourSteps[row] = v128.load(x + row * rowStep, SLICE_HEADER + step * 4);
              perRow[row] = splatLane(fourSteps[row], step % 4);
            } else if (row < rows) {
              perRow[row] = loadSplat(x + row * rowStep + (SLICE_HEADER + step * 4));
            }
          }
          for (let part: u32 = 0; part < unrolled(4); part++) {
            const weights = v128.load(codes, step * LINE + part * 16);
            for (let row: u32 = 0; row < unrolled(4); row++) {
              if (row < rows)
                sums[row * 4 + part] = dotAdd<Form>(perRow[row], weights, sums[row * 4 + part], step == 0);
            }
          }
        }
      }

      place = load<u32>(x + PLACE);
      if (isNarrow(form)) {
        if (takesBytes(form)) {
          for (let row: u32 = 0; row < unrolled(4); row++)
            if (row < rows) perRow[row] = loadSplat(x + row * rowStep + ZERO_TERM);
          if (run.zeroPoints) {
            const at = run.zeroPoints + item;
            for (let i: u32 = 0; i < unrolled(16); i++) {
              if (i / 4 < rows) sums[i] = i16x8.add(sums[i], i16x8.mul(v128.load(at, (i % 4) * 16), perRow[i / 4]));
            }
          } else {
            for (let i: u32 = 0; i < unrolled(16); i++) if (i / 4 < rows) sums[i] = i16x8.add(sums[i], perRow[i / 4]);
          }
        }
        for (let i: u32 = 0; i < unrolled(16); i++) if (i / 4 < rows) sums[i] = widen(sums[i]);
        if (place & CONTINUES) {
          const parked = run.parked;
          for (let i: u32 = 0; i < unrolled(16); i++)
            if (i / 4 < rows) sums[i] = i32x4.add(sums[i], v128.load(parked, i * 16));
        }
        if (place & UNFINISHED) {
          const parked = run.parked;
          for (let i: u32 = 0; i < unrolled(16); i++) if (i / 4 < rows) v128.store(parked, sums[i], i * 16);
        }
      }
      codes += codeBytes;
      x += activationBytes;
    } while (place & UNFINISHED);

    if (takesBytes(form) && run.codeSums) {
      const at = run.codeSums + item;
      for (let row: u32 = 0; row < unrolled(4); row++)
        if (row < rows) perRow[row] = loadSplat(header + row * rowStep + ROW_ZERO);
      for (let i: u32 = 0; i < unrolled(16); i++) {
        if (i / 4 < rows) sums[i] = i32x4.add(sums[i], i32x4.mul(v128.load(at, (i % 4) * 16), perRow[i / 4]));
      }
    }
    for (let row: u32 = 0; row < unrolled(4); row++)
      if (row < rows) perRow[row] = loadSplat(header + row * rowStep + SCALE);
    const scalesAt = run.scales + item;
    if (run.offsets) {
      const offsetsAt = run.offsets + item;
      for (let row: u32 = 0; row < unrolled(4); row++)
        if (row < rows) fourSteps[row] = loadSplat(header + row * rowStep + SUM);
      for (let part: u32 = 0; part < unrolled(4); part++) {
        const scales = v128.load(scalesAt, part * 16);
        const offsets = v128.load(offsetsAt, part * 16);
        for (let row: u32 = 0; row < unrolled(4); row++) {
          if (row < rows)
            addOffsetBlock(totals, row * 4 + part, sums[row * 4 + part], scales, offsets, perRow[row], fourSteps[row]);
        }
      }
    } else {
      for (let part: u32 = 0; part < unrolled(4); part++) {
        const scales = v128.load(scalesAt, part * 16);
        for (let row: u32 = 0; row < unrolled(4); row++) {
          if (row < rows) addBlock(totals, row * 4 + part, sums[row * 4 + part], scales, perRow[row]);
        }
      }
    }
    item += LINE;
  } while (x != end);
}
