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
import { addBlock, addOffsetBlock, isOneSlice, startsWithTerm } from './block-sums';
import { dotAdd, DotForm, formOf, isNarrow, takesBytes, widen, widenAndAdd } from './dot';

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

/** Of four quads of bytes, one as `widenAndAdd` takes it: its first two bytes in the lower half, and its last two in the upper. */
// @inline
function quadInHalves(v: v128, quad: u32): v128 {
  if (quad == 0) return v128.shuffle<u16>(v, v, 0, 0, 0, 0, 1, 1, 1, 1);
  if (quad == 1) return v128.shuffle<u16>(v, v, 2, 2, 2, 2, 3, 3, 3, 3);
  return quad == 2 ? v128.shuffle<u16>(v, v, 4, 4, 4, 4, 5, 5, 5, 5) : v128.shuffle<u16>(v, v, 6, 6, 6, 6, 7, 7, 7, 7);
}

/** The first row's slices run from `x` to `end`. Each further row is `rowStep` on, which is 0 to pair a last row with itself. */
export function multiplyTile<Form, Rows, Blocks>(
  run: TileRun,
  x: usize,
  end: usize,
  rowStep: u32,
  totals: usize,
): void {
  const form = formOf<Form>();
  const rows = numberOf<Rows>();
  const halfSteps: u32 = form == DotForm.wide ? 8 : 4;
  const isHalfSlice = run.sliceColumns == 16;
  const codeBytes = run.sliceColumns * (form == DotForm.wide ? 32 : 16);
  const activationBytes = sliceBytes(form, run.sliceColumns);
  const sums = vectors(16);
  const perRow = vectors(4);
  const held = vectors(4);
  let codes = run.codes;
  let item: usize = 0;
  do {
    if (startsWithTerm<Form, Blocks>()) {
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
            if (row < rows) {
              const at = x + row * rowStep;
              if (form == DotForm.short) {
                if (step % 4 == 0)
                  held[row] = i8x16.narrow_i16x8_s(
                    v128.load(at, SLICE_HEADER + step * 8),
                    v128.load(at, SLICE_HEADER + step * 8 + 16),
                  );
                perRow[row] = quadInHalves(held[row], step % 4);
              } else if (rows == 4) {
                // Where every load has a bounds check, as on Android, it pays to load four steps at once.
                if (step % 4 == 0) held[row] = v128.load(at, SLICE_HEADER + step * 4);
                perRow[row] = splatLane(held[row], step % 4);
              } else {
                perRow[row] = loadSplat(at + (SLICE_HEADER + step * 4));
              }
            }
          }
          for (let part: u32 = 0; part < unrolled(4); part++) {
            const weights = v128.load(codes, step * LINE + part * 16);
            for (let row: u32 = 0; row < unrolled(4); row++) {
              const i = row * 4 + part;
              if (row < rows) {
                sums[i] =
                  form == DotForm.short
                    ? widenAndAdd(perRow[row], weights, sums[i], step == 0)
                    : dotAdd<Form>(perRow[row], weights, sums[i], step == 0 && !startsWithTerm<Form, Blocks>());
              }
            }
          }
        }
      }

      place = isOneSlice<Blocks>() ? 0 : load<u32>(x + PLACE);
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
        for (let i: u32 = 0; i < unrolled(16); i++) if (i / 4 < rows) sums[i] = widen(form, sums[i]);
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
        if (row < rows) held[row] = loadSplat(header + row * rowStep + SUM);
      for (let part: u32 = 0; part < unrolled(4); part++) {
        const scales = v128.load(scalesAt, part * 16);
        const offsets = v128.load(offsetsAt, part * 16);
        for (let row: u32 = 0; row < unrolled(4); row++) {
          if (row < rows)
            addOffsetBlock(totals, row * 4 + part, sums[row * 4 + part], scales, offsets, perRow[row], held[row]);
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
