// GPU kernels go wrong at the edges of their tiles, workgroups and splits, which only large operands reach.
import type { Tolerance } from '../bounds.js';
import type { Named } from './cases.js';
import { rowsToCover } from './data.js';

/** Just past the sizes of an 8B Llama and of long prompts. Each is first ragged, and then a multiple of 128. */
export const LARGE = {
  tokens: [4133, 4224],
  keys: [8219, 8320],
  width: [16421, 16512],
  vocabulary: [131101, 131200],
  heads: [132, 256],
  headDim: [518, 640],
};

/** Each size in turn is made large in each of the small `bases`. The bases take turns at its ragged and aligned values. */
export const stretched = <S>(bases: Partial<S>[], sizes: { [Key in keyof S]?: number[] }): Named<S>[] =>
  Object.entries(sizes).flatMap(([key, values]) =>
    bases.map((base, i): Named<S> => [
      `large ${key}`,
      { ...base, [key]: (values as number[])[i % (values as number[]).length] },
    ]),
  );

/** A sum of up to this many terms is checked well enough as it is. */
export const SHORT_SUM = 256;

/** How many terms of about one size a sum may have, for the loss of one to stand out from the roundings of the others. */
export function visibleTerms({ precision, accumulate }: Required<Tolerance>): number {
  const terms = { f32: 256, f16: 16, bf16: 4 };
  return Math.min(terms[precision], terms[accumulate]);
}

/** Enough to cover every tile of a row as wide as a model, though not of a vocabulary. */
const MOST_SPARSE_ELEMENTS = 2.2e6;

/** For an operation that sums along its rows. `sparse` is how many terms of a row are not zero. */
export function sparseRows({ rows, cols }: { rows: number; cols: number }, tolerance: Required<Tolerance>) {
  if (cols <= SHORT_SUM) return undefined;
  const sparse = visibleTerms(tolerance);
  return { sparse, rows: Math.max(rows, Math.min(rowsToCover(sparse, cols), Math.floor(MOST_SPARSE_ELEMENTS / cols))) };
}

/** The rows of a model's calls: one token when it decodes, and a short prompt. */
export const MODEL_TOKENS = [1, 16];
