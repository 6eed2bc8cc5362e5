// The counting rule, by opcode. It knows nothing of the kernels or of their work models.

export interface Counts {
  flops: number;
  /** Integer multiplies and adds in vectors, where the kernels keep their data. */
  intOps: number;
  /** Scalar integer multiplies and adds: addresses and loop counters. */
  addressOps: number;
}

export interface Rule {
  counter: keyof Counts;
  amount: number;
  /** Of the operands and the result. */
  type: string;
  operands: number;
}

const DOT_PRODUCTS: Record<string, [amount: number, operands: number]> = {
  'i32x4.dot_i16x8_s': [8 + 4, 2],
  'i16x8.relaxed_dot_i8x16_i7x16_s': [16 + 8, 2],
  'i32x4.relaxed_dot_i8x16_i7x16_add_s': [16 + 16, 3],
};

/** What a name must hold to be arithmetic. One that does and has no rule is an error, never a silent 0. */
const ARITHMETIC = /add|sub|mul|dot|avgr|sqrt/;

export function ruleFor(opcode: string): Rule | undefined {
  const [, kind, bits, lanes, name] = /^([if])(\d+)(?:x(\d+))?\.(\w+)$/.exec(opcode) ?? [];
  if (!name) return undefined;
  const rule = (counter: keyof Counts, each: number, operands: number): Rule => ({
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
  if (ARITHMETIC.test(name)) throw new Error(`the counting rule does not cover ${opcode}`);
  return undefined;
}
