// The regular expressions that cut text into words for byte-level BPE, and the parts that many of them share.

export const CONTRACTION = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`;
/** A space or a mark of punctuation, which joins the word after it. */
export const LEAD = String.raw`[^\r\n\p{L}\p{N}]?`;
export const SYMBOLS = String.raw` ?[^\s\p{L}\p{N}]+`;
/** A run of white space leaves its last character to the next word. */
export const BLANKS = String.raw`\s+(?!\S)|\s+`;
export const LINES_AND_BLANKS = String.raw`\s*[\r\n]+|${BLANKS}`;

export const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+|${SYMBOLS}|${BLANKS}`;

/** GPT-4's pattern, and those that change a part of it. */
export const gpt4Words = ({
  word = String.raw`${CONTRACTION}|${LEAD}\p{L}+`,
  number = String.raw`\p{N}{1,3}`,
  symbols = String.raw`${SYMBOLS}[\r\n]*`,
  blanks = LINES_AND_BLANKS,
} = {}): string => [word, number, symbols, blanks].join('|');

export const DIGIT = String.raw`\p{N}`;
export const QWEN2_WORDS = gpt4Words({ number: DIGIT });
