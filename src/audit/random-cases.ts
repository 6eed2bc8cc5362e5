// Shapes that no work model was fitted to.
import { Random } from '../common/random.js';
import { GGML_TYPES, type GgmlType } from '../formats/ggml.js';
import type { Operation, Shapes, WeightShape } from '../index.js';
import { DIALECTS } from '../ops/qparams/op.js';
import { ELEMENT_TYPES } from '../runtime/elements.js';
import type { AuditCase } from './calls.js';

function drawersOf(random: Random): { [Op in Operation]: () => Shapes[Op] } {
  const chance = (share = 0.5) => random.next() < share;
  /** Small sizes are as likely as large ones. */
  const size = (most: number) => Math.floor((most + 1) ** random.next());
  const rows = () => ({ rows: size(40), cols: size(700) });
  const blocks = () => ({ bits: random.pick([2, 4, 4, 8] as const), blockSize: chance() ? 32 : 16 * size(20) });
  const format = (): Omit<WeightShape, 'rows'> => ({
    cols: size(1500),
    ...blocks(),
    zeroPoints: random.pick([undefined, 'packed', 'float'] as const),
    offsets: chance(0.25),
    groupIndex: chance(0.1),
  });
  const anyFormat = () => (chance(0.15) ? ({ cols: size(1500), bits: 32 } as const) : format());
  return {
    matmul() {
      const weights: Omit<WeightShape, 'rows'> = anyFormat();
      const isFloatOnly = weights.bits === 32 || weights.groupIndex;
      const activations = isFloatOnly ? 'f32' : random.pick(['f32', 'int8-block', 'int8-row'] as const);
      return { m: size(300), rows: size(70), ...weights, activations, dialect: random.pick(DIALECTS), bias: chance() };
    },
    quantizeBlocks: () => ({ ...rows(), ...blocks(), symmetric: chance() }),
    dequantizeBlocks: () => ({
      rows: size(200),
      ...format(),
      ...(chance() ? { packed: true } : { halfScales: chance() }),
    }),
    importGgml: () => ({
      type: random.pick(Object.keys(GGML_TYPES) as GgmlType[]),
      rows: size(20),
      cols: 256 * size(4),
    }),
    pack: () => ({ rows: size(200), ...format(), halfScales: chance() }),
    gather: () => ({ count: size(40), ...anyFormat() }),
    chooseQParamsPerRow: () => ({ ...rows(), dialect: random.pick(DIALECTS) }),
    quantizePerRow: rows,
    dequantizePerRow: rows,
    rmsNorm: () => ({ ...rows(), residual: chance() }),
    ropeTable: () => ({ rotaryDim: 2 * size(64), length: size(200) }),
    rope() {
      const rotaryDim = 2 * size(64);
      return { tokens: size(20), heads: size(8), headDim: rotaryDim + size(9) - 1, rotaryDim, interleaved: chance() };
    },
    attention() {
      const kvHeads = size(3);
      const mask = random.pick([false, true, 'additive'] as const);
      return {
        queries: size(40),
        keys: size(200),
        heads: kvHeads * size(20),
        kvHeads,
        headDim: size(96),
        causal: chance(),
        mask,
      };
    },
    add: () => ({ length: size(5000) }),
    swiglu: () => ({ length: size(5000) }),
    softmax: rows,
    argmax: rows,
    convert: () => ({ length: size(100_000), from: random.pick(ELEMENT_TYPES), to: random.pick(ELEMENT_TYPES) }),
  };
}

/** Half of them are matmuls, unless `ops` says which to draw from. */
export function randomCases(count: number, seed: number, ops?: readonly Operation[]): AuditCase[] {
  const random = new Random(seed);
  const drawers = drawersOf(random);
  return Array.from({ length: count }, () => {
    const op = random.pick(ops ?? (random.next() < 0.5 ? ['matmul' as const] : (Object.keys(drawers) as Operation[])));
    const shape = drawers[op]();
    return {
      op,
      group: 'random',
      shape,
      data: { hiding: 'mask' in shape && !!shape.mask && random.next() < 0.5 },
    } as AuditCase;
  });
}
