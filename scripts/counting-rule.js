// The counting rule, by opcode. It knows nothing of the kernels or of their work models.

/** The operations of each dot product, and how many operands it takes. */
const DOT_PRODUCTS = {
  'i32x4.dot_i16x8_s': [8 + 4, 2],
  'i16x8.relaxed_dot_i8x16_i7x16_s': [16 + 8, 2],
  'i32x4.relaxed_dot_i8x16_i7x16_add_s': [16 + 16, 3],
};

/** What a name must hold to be arithmetic. One that does and has no rule is an error, never a silent 0. */
const ARITHMETIC = /add|sub|mul|dot|avgr|sqrt/;

/** Which counter an opcode adds to and how much, with the number and the type of its operands. */
export function ruleFor(opcode) {
  const [, kind, bits, lanes, name] = /^([if])(\d+)(?:x(\d+))?\.(\w+)$/.exec(opcode) ?? [];
  if (!name) return undefined;
  const rule = (counter, each, operands) => ({
    counter,
    amount: each * Number(lanes ?? 1),
    type: lanes ? 'v128' : kind + bits,
    operands,
  });
  if (opcode in DOT_PRODUCTS) {
    const [amount, operands] = DOT_PRODUCTS[opcode];
    return { counter: 'intOps', amount, type: 'v128', operands };
  }
  if (kind === 'f') {
    if (/^(add|sub|mul|div)$/.test(name)) return rule('flops', 1, 2);
    if (name === 'sqrt') return rule('flops', 1, 1);
    if (/^relaxed_n?madd$/.test(name)) return rule('flops', 2, 3);
  } else if (/^(add|sub|mul)(_sat_[su])?$|^extmul/.test(name)) {
    return rule(lanes ? 'intOps' : 'addressOps', 1, 2);
  } else if (/^neg$|^extadd/.test(name)) {
    return rule('intOps', 1, 1);
  }
  if (ARITHMETIC.test(name)) throw new Error(`scripts/counting-rule.js does not cover ${opcode}`);
  return undefined;
}
