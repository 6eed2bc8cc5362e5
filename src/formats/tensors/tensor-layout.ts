import { roundUp } from '../../common/multiples.js';

interface Extent {
  name: string;
  /** From the start of the file. */
  offset: number;
  /** Undefined for a type that cannot be read. */
  byteLength: number | undefined;
}

/**
 * Both formats store tensors back to back from `start`, each at a multiple of `alignment`, and their own readers refuse
 * anything else. A wrong offset, type or shape in a header shows here, and would otherwise run as wrong weights.
 */
export function checkLayout(label: string, extents: readonly Extent[], start: number, alignment = 1): void {
  const damaged = (fault: string) => new Error(`${label} has a damaged header: ${fault}`);
  let before: Extent = { name: '', offset: start, byteLength: 0 };
  for (const extent of [...extents].sort((a, b) => a.offset - b.offset || (a.byteLength ?? 0) - (b.byteLength ?? 0))) {
    const { name, offset } = extent;
    if ((offset - start) % alignment !== 0) {
      throw damaged(`tensor ${name} is misaligned: its offset ${offset - start} is no multiple of ${alignment}`);
    }
    const end = before.offset + (before.byteLength ?? 1);
    if (offset < end) throw damaged(`tensor ${name} overlaps tensor ${before.name}`);
    const gap = offset - start - roundUp(end - start, alignment);
    if (gap > 0 && before.byteLength !== undefined) {
      throw damaged(`the ${gap} bytes before the offset of tensor ${name} belong to no tensor`);
    }
    before = extent;
  }
}
