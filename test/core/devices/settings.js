// What describes a device to the binaries of rewrite.js.

/** How a code of 128 or more is read. The specification allows the first two; the last drops its top bit. */
export const CODES = ['signed', 'unsigned', 'truncated'];
/** What becomes of a pair of products that does not fit 16 bits. */
export const PAIRS = ['exact', 'saturating', 'wrapping'];
/** The first 32-bit words of memory. A choice of 0 is left to the kernels. */
export const WORDS = ['codes', 'pairs', 'bestDotForm', 'bestHighCodes', 'bestTileRows'];

export const wordsOf = ({
  codes = 'signed',
  pairs = 'exact',
  bestDotForm = 0,
  bestHighCodes = 0,
  bestTileRows = 0,
}) => [CODES.indexOf(codes), PAIRS.indexOf(pairs), bestDotForm, bestHighCodes, bestTileRows];
