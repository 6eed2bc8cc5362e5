// Unpacks a run of a panel's blocks once, for all the tiles that pass over it. A block becomes lines of 16 outputs:
//
//   its scales
//   its zero points, as the sums hold them; WIDE takes them out of its codes, and leaves this line unwritten
//   the codes of each step of dot.ts
import { ceilDiv, unrolled } from '../lanes';
import { bitsOf, LINE, Matrix } from '../matrix';
import { zerosFor } from './block-sums';
import { codesFor, formOf, stepsPerWord, turnColumns, WIDE } from './dot';

export const BLOCK_LINES: u32 = 2;

export function unpackBlocks<Form, Bits>(w: Matrix, first: u32, block: u32, endBlock: u32, to: usize): void {
  const form = formOf<Form>();
  const bits = bitsOf<Bits>();
  const steps = stepsPerWord(form, bits);
  const blockBytes = ((w.blockSize * bits) / 32) * LINE;
  const zeroStep = w.zeroStep;
  const end = w.codesOf(first) + ((ceilDiv(w.cols, turnColumns(form)) * turnColumns(form) * bits) / 32) * LINE;
  // Times this, a zero point is in every field of its word.
  const fields = i32x4.splat(0xffffffff / ((1 << bits) - 1));
  let codes = w.codesOf(first) + block * blockBytes;
  let scales = w.scales + w.blockItemsOf(first) + block * LINE;
  let zeros = w.zerosOf(first) + block * zeroStep;
  for (; block < endBlock; block++, scales += LINE, zeros += zeroStep) {
    const bytes = min(blockBytes, <u32>(end - codes));
    for (let part: u32 = 0; part < unrolled(4); part++) {
      v128.store(to + part * 16, v128.load(scales + part * 16));
      let zeroPoints = zerosFor(form, v128.load8x8_u(zeros + part * 4), false);
      if (form == WIDE) zeroPoints = i32x4.mul(zeroPoints, fields);
      else v128.store(to + (LINE + part * 16), zeroPoints);
      let from = codes;
      let at = to;
      do {
        const words = v128.load(from + part * 16);
        for (let step: u32 = 0; step < unrolled(8); step++) {
          if (step == steps) break;
          let values = codesFor(form, bits, step, words);
          if (form == WIDE) values = i16x8.sub(values, codesFor(form, bits, step, zeroPoints));
          v128.store(at + ((BLOCK_LINES + step) * LINE + part * 16), values);
        }
        at += steps * LINE;
        from += LINE;
      } while (from != codes + bytes);
    }
    to += BLOCK_LINES * LINE + bytes * steps;
    codes += bytes;
  }
}
