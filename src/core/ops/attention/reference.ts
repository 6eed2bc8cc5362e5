import {
  checkBoolean,
  checkChoice,
  checkFinite,
  checkInteger,
  checkLength,
  checkOptions,
  outOfRange,
  tagOf,
  wrongType,
} from '../../../common/arguments.js';
import {
  type CacheBits,
  type CacheWidth,
  cacheWidth,
  checkCacheBits,
  DEFAULT_CACHE_BITS,
} from '../../../encodings/cache-widths.js';
import { DIVISION_ERROR, Sum } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { arrayOf, type IgnoresOut, type Numbers, readNumbers, readRows, sliceRows } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';
import { storedHead } from '../append-cache/reference.js';
import { sharesOf } from '../softmax/reference.js';

export interface AttentionOptions extends IgnoresOut {
  heads: number;
  kvHeads?: number;
  headDim: number;
  causal?: boolean;
  /** A query sees only the last `window` keys, its own included. It implies `causal`. */
  window?: number;
  /** [queries, keys]. In a Uint8Array, 0 hides a key. Floats are added to the scores, and -Infinity hides. */
  mask?: Numbers;
  /** [heads, queries, keys]. It is added to the scores beside `mask`, and -Infinity hides. */
  bias?: Numbers;
  scale?: number;
  /** A scaled score s becomes softcap × tanh(s / softcap), before `bias` and `mask` are added. */
  softcap?: number;
  /** k and v are [keys, kvHeads, headDim] by default, and [kvHeads, keys, headDim] if 'head-major'. */
  kvLayout?: 'token-major' | 'head-major';
  /** The result for k and v in a KvCache of these bits, with the rounding of nibblekit's integer routes. */
  cacheBits?: CacheBits;
}

/** What the mask adds to each score. */
function readMask(mask: Numbers, length: number): Float64Array {
  const tag = tagOf(arrayOf('mask', mask));
  const values = readNumbers('mask', mask);
  checkLength('mask', values.length, length, 'queries × keys');
  if (tag === 'Uint8Array') return values.map((visible) => (visible ? 0 : -Infinity));
  if (tag === 'Uint16Array' || tag?.startsWith('Float')) return values;
  throw wrongType('mask', 'a Uint8Array, or a Float32Array to add', mask);
}

interface VisibleKey {
  k: Float64Array;
  v: Float64Array;
  /** The terms of the bias and of the mask. */
  bias: number;
  added: number;
  /** The scale of an integer value, and otherwise 0. */
  scale: number;
}

/** The integer routes round the weights of the values to 15 bits, with one step for each run of this many keys. */
const ROUNDED_TOGETHER = 256;
const F32_ROUNDOFF = 2 ** -24;
/** A step is at least the smallest normal float. Half of it, times the largest code, and times a run's length. */
const UNDERFLOWS_OF_A_STEP = 2 ** 22;

/** For each key, the most that rounding changes its share by. */
function shareErrors(keys: VisibleKey[], shares: Float64Array, { scaledBy }: CacheWidth): number[] {
  const weights = keys.map(({ scale }, j) => shares[j] * scale);
  const errors: number[] = [];
  for (let first = 0; first < keys.length; first += ROUNDED_TOGETHER) {
    const run = weights.slice(first, first + ROUNDED_TOGETHER);
    const step = Math.max(Math.max(...run) / 32767, scaledBy === 'length' ? run.reduce((a, b) => a + b) / 65000 : 0);
    run.forEach((weight, j) => errors.push(Math.min(step / 2, weight) / keys[first + j].scale));
  }
  return errors;
}

/** Two operands, the scale and two products. */
const SCORE_ROUNDINGS = 5;
/** The division by the cap, tanh and the product, as parts of the capped score. */
const CAP_ROUNDINGS = DIVISION_ERROR + 8 + 1;
/** The value, the share, their product, the division and the result. */
const OUTPUT_ROUNDINGS = 4 + DIVISION_ERROR;

function attend(
  outputs: Outputs,
  at: number,
  query: Float64Array,
  keys: VisibleKey[],
  { scale, softcap, form }: { scale: number; softcap?: number; form: CacheWidth },
): void {
  const dots = keys.map(({ k }) => Sum.ofProducts(query, k));
  const capped = dots.map(({ value }) => (softcap ? softcap * Math.tanh((value * scale) / softcap) : value * scale));
  // A key or query that is not finite must show, even where the cap or a score of -Infinity would hide it.
  const scores = Float64Array.from(keys, ({ bias, added }, j) =>
    Number.isFinite(dots[j].value) ? capped[j] + bias + added : NaN,
  );
  const { shares, powerErrors, sumError } = sharesOf(scores);
  const roundings = dots.map((dot, j) => {
    const { bias, added } = keys[j];
    // The two terms may be added in either order, and may cancel.
    const terms = bias && added ? Math.abs(bias) + Math.abs(added) : 0;
    const cap = softcap ? CAP_ROUNDINGS * Math.abs(capped[j]) : 0;
    return SCORE_ROUNDINGS * dot.magnitude * Math.abs(scale) + cap + terms + powerErrors[j];
  });
  const summations = dots.map((dot) => dot.error * Math.abs(scale));
  const rounded = form.scaledBy && shareErrors(keys, shares, form);
  for (let i = 0; i < query.length; i++) {
    const sum = new Sum();
    keys.forEach(({ v }, j) => sum.add(shares[j] * v[i]));
    let rounding = OUTPUT_ROUNDINGS * sum.magnitude;
    let summation = sum.error + sumError * Math.abs(sum.value);
    let underflow = 1;
    keys.forEach(({ v }, j) => {
      // The derivative of the output by this key's score.
      const slope = shares[j] * Math.abs(v[i] - sum.value);
      rounding += slope * roundings[j];
      summation += slope * summations[j];
      underflow += 1 + Math.abs(v[i]);
      if (!rounded) return;
      rounding += (rounded[j] * Math.abs(v[i])) / F32_ROUNDOFF;
      underflow += UNDERFLOWS_OF_A_STEP;
    });
    outputs.set(at + i, sum.value, sum.magnitude, rounding, summation, underflow);
  }
}

export function attention(q: Numbers, k: Numbers, v: Numbers, options: AttentionOptions): Expected {
  checkOptions(options, [
    'heads',
    'kvHeads',
    'headDim',
    'causal',
    'window',
    'mask',
    'bias',
    'scale',
    'softcap',
    'kvLayout',
    'cacheBits',
    'out',
  ]);
  const { heads, kvHeads = heads, headDim, window, causal = window !== undefined, kvLayout = 'token-major' } = options;
  const form = cacheWidth(checkCacheBits('cacheBits', options.cacheBits ?? DEFAULT_CACHE_BITS));
  const width = checkInteger('heads', heads, 1) * checkInteger('headDim', headDim, 1);
  if (heads % checkInteger('kvHeads', kvHeads, 1) !== 0) throw outOfRange('kvHeads', `a divisor of ${heads}`, kvHeads);
  checkBoolean('causal', causal);
  if (window !== undefined) {
    checkInteger('window', window, 1);
    if (!causal) throw outOfRange('causal', 'true or left out where there is a window', causal);
  }
  checkChoice('kvLayout', kvLayout, ['token-major', 'head-major']);
  const scale = checkFinite('scale', options.scale ?? 1 / Math.sqrt(headDim));
  const softcap = options.softcap === undefined ? undefined : checkFinite('softcap', options.softcap, 1e-30, 1e30);
  const queries = readRows('q', q, width, 'heads × headDim');
  const keys = readRows('k', k, kvHeads * headDim, 'kvHeads × headDim').length;
  checkLength('v', arrayOf('v', v).length, keys * kvHeads * headDim, 'that of k');
  const stored = (values: Float64Array) => storedHead(values, form);
  const [kRows, vRows] = [
    readRows('k', k, headDim, 'headDim').map(stored),
    readRows('v', v, headDim, 'headDim').map(stored),
  ];
  const mask = options.mask === undefined ? undefined : readMask(options.mask, queries.length * keys);
  const biases = options.bias === undefined ? undefined : readNumbers('bias', options.bias);
  if (biases) checkLength('bias', biases.length, heads * queries.length * keys, 'heads × queries × keys');

  const outputs = new Outputs([queries.length, heads, headDim], keys);
  queries.forEach((row, query) => {
    const end = causal ? query + 1 + keys - queries.length : keys;
    sliceRows(row, heads, headDim).forEach((vector, head) => {
      const kvHead = Math.floor(head / (heads / kvHeads));
      const visible: VisibleKey[] = [];
      for (let key = Math.max(end - (window ?? end), 0); key < end; key++) {
        const added = mask?.[query * keys + key] ?? 0;
        const bias = biases?.[(head * queries.length + query) * keys + key] ?? 0;
        const at = kvLayout === 'head-major' ? kvHead * keys + key : key * kvHeads + kvHead;
        if (added !== -Infinity && bias !== -Infinity)
          visible.push({ k: kRows[at].values, v: vRows[at].values, scale: vRows[at].scale, bias, added });
      }
      const used = form.scaledBy ? storedHead(vector, cacheWidth(16)).values : vector;
      if (visible.length > 0) attend(outputs, query * width + head * headDim, used, visible, { scale, softcap, form });
    });
  });
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [
  q: Float32Array,
  k: Float32Array,
  v: Float32Array,
  options: {
    heads: number;
    kvHeads: number;
    headDim: number;
    causal: boolean;
    window?: number;
    mask?: Uint8Array | Float32Array;
    scale?: number;
    kvLayout?: 'token-major' | 'head-major';
    /** These three are only in the cases of nibblekit's own kernel, which no other backend is given unasked. */
    bias?: Float32Array;
    softcap?: number;
    cacheBits?: CacheBits;
  },
];

function sizesOf(...[q, k, , { heads, kvHeads, headDim }]: Args) {
  return { queries: q.length / (heads * headDim), keys: k.length / (kvHeads * headDim) };
}

/** Causal attention in which query 0 sees the keys up to `lastKey`. */
const causalUpTo =
  (lastKey: (queries: number, keys: number) => number) =>
  (...[q, k, v, options]: Args) => {
    const { queries, keys } = sizesOf(q, k, v, options);
    const isSeen = (age: number) => age >= 0 && age < (options.window ?? Infinity);
    const hidden = options.mask instanceof Float32Array ? -Infinity : 0;
    const mask = (options.mask ?? new Uint8Array(queries * keys).fill(1)).map((entry, i) =>
      isSeen(Math.floor(i / keys) + lastKey(queries, keys) - (i % keys)) ? entry : hidden,
    );
    return options.causal && attention(q, k, v, { ...options, causal: false, window: undefined, mask });
  };

/** The right result, except in the rows of queries that see nothing. */
const emptyRowsGive =
  (values: (...args: Args) => ArrayLike<number>) =>
  (...args: Args) => {
    const [expected, instead] = [attention(...args), values(...args)];
    return withValues(expected, (want, i) => (expected.magnitude[i] === 0 ? instead[i] : want));
  };

export const mistakes: Mistakes<Args> = {
  'top-left causal alignment: it is the last query that lines up with the last key': causalUpTo(() => 0),
  'causal hides the key of the query itself': causalUpTo((queries, keys) => keys - queries - 1),
  'causal shows one key too many': causalUpTo((queries, keys) => keys - queries + 1),
  'ignored causal': (q, k, v, options) => attention(q, k, v, { ...options, causal: false, window: undefined }),
  'ignored window': (q, k, v, options) => attention(q, k, v, { ...options, window: undefined }),
  "the window is one key too long: it includes the query's own key": (q, k, v, { window, ...options }) =>
    !!window && attention(q, k, v, { ...options, window: window + 1 }),
  'the window is one key too short': (q, k, v, { window, ...options }) =>
    !!window &&
    (window > 1
      ? attention(q, k, v, { ...options, window: window - 1 })
      : withValues(attention(q, k, v, options), () => 0)),
  'ignored mask': (q, k, v, options) => attention(q, k, v, { ...options, mask: undefined }),
  'inverted mask: 1 means visible': (q, k, v, { mask, ...options }) =>
    mask instanceof Uint8Array && attention(q, k, v, { ...options, mask: mask.map((visible) => 1 - visible) }),
  'fully masked rows give NaN, not zeros': emptyRowsGive((q) => q.map(() => NaN)),
  'fully masked rows give the mean of all values, not zeros': emptyRowsGive(
    (q, k, v, options) =>
      attention(q, k, v, { ...options, causal: false, window: undefined, mask: undefined, scale: 0 }).values,
  ),
  'ignored bias': (q, k, v, { bias, ...options }) => !!bias && attention(q, k, v, options),
  'ignored softcap': (q, k, v, { softcap, ...options }) => !!softcap && attention(q, k, v, options),
  'ignored scale option': (q, k, v, options) => attention(q, k, v, { ...options, scale: undefined }),
  'scores are not scaled by 1 / sqrt(headDim)': (q, k, v, options) => attention(q, k, v, { scale: 1, ...options }),
  'the other layout of K and V': (q, k, v, options) =>
    attention(q, k, v, { ...options, kvLayout: options.kvLayout === 'head-major' ? 'token-major' : 'head-major' }),
  'head h reads KV head h mod kvHeads, not floor(h / (heads / kvHeads))': (q, k, v, options) => {
    const { heads, kvHeads, headDim, kvLayout } = options;
    const { keys } = sizesOf(q, k, v, options);
    const oneForEachHead = (rows: Float32Array) =>
      Float32Array.from({ length: keys * heads * headDim }, (_, i) => {
        const [key, kvHead] = [Math.floor(i / (heads * headDim)), Math.floor(i / headDim) % kvHeads];
        return rows[
          (kvLayout === 'head-major' ? kvHead * keys + key : key * kvHeads + kvHead) * headDim + (i % headDim)
        ];
      });
    return attention(q, oneForEachHead(k), oneForEachHead(v), { ...options, kvHeads: heads, kvLayout: undefined });
  },
};
