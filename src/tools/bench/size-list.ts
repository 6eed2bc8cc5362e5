// Lists of sizes as people type them.

/** As in "4,096" or "16,384". "1,128" and "256,512" pass as lists, since they end in a power of two. */
const THOUSANDS = /(?<![^\s,])\d{1,3},(?!128|256|512)\d{3}(?![^\s,])/;
/** As in "128,256", which is also the size of Llama 3's vocabulary. */
const LONE_PAIR = /(?<!\S)\d{1,3},\d{3}(?=,?(\s|$))/;

/**
 * Sizes between commas or spaces. A comma that may separate thousands is refused rather than guessed at. `isStrict`
 * is for a field where sizes in the thousands are common, and where a space is easy to type.
 */
export function parseSizes(text: string, isStrict = false): number[] {
  const [grouped] = THOUSANDS.exec(text) ?? (isStrict ? LONE_PAIR.exec(text) : null) ?? [];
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
