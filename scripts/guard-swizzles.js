// Without AVX, the baseline tier of Node 20 and 22 gives a wrong swizzle if it picks the register of the indices for the result.
// It prefers that of the table, where nothing else needs it. So each table becomes a copy, after the optimizer has run, which
// would share one copy among several swizzles. Such a CPU never gets the relaxed build, whose lookups are another instruction.

const SWIZZLE = /\(i8x16\.swizzle\s+/g;

function endOfExpression(text, start) {
  let at = start;
  for (let depth = 0; at === start || depth > 0; at++) depth += text[at] === '(' ? 1 : text[at] === ')' ? -1 : 0;
  return at;
}

export function guardSwizzles(text) {
  // From the last on, so that the places of the others stay as they are.
  for (const { index, 0: opening } of [...text.matchAll(SWIZZLE)].reverse()) {
    const start = index + opening.length;
    const end = endOfExpression(text, start);
    text = `${text.slice(0, start)}(v128.or ${text.slice(start, end)} (v128.const i64x2 0 0))${text.slice(end)}`;
  }
  return text;
}
