// Lists of sizes as people type them.

/** As in "4,096" or "16,384". "1,128" and "256,512" are lists, since they end in a power of two. */
const THOUSANDS = /(?<![^\s,])\d{1,3},(?!128|256|512)\d{3}(?![^\s,])/;

/** Sizes between commas or spaces. A comma that may separate thousands is refused rather than guessed at. */
export function parseSizes(text: string): number[] {
  const [grouped] = THOUSANDS.exec(text) ?? [];
  if (grouped) {
    const [first, second] = grouped.split(',');
    throw new RangeError(
      `write "${grouped}" as ${first}${second} if it is one size, or as "${first}, ${Number(second)}" if it is two`,
    );
  }
  return (text.match(/[^\s,]+/g) ?? []).map((item) => {
    if (!/^[1-9]\d*$/.test(item))
      throw new RangeError(`"${item}" is not a size: give whole numbers from 1, as in "64, 4096"`);
    return Number(item);
  });
}
