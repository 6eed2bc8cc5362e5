import {
  checkBoolean,
  checkChoice,
  checkFinite,
  checkInteger,
  checkOptions,
  countRows,
  outOfRange,
} from '../../common/arguments.js';
import { elementTypeOf, type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';
import { softmaxRowFlops } from '../softmax/op.js';

export interface AttentionOptions {
  heads: number;
  /** Divides `heads`, which is the default. */
  kvHeads?: number;
  headDim: number;
  /** Aligns the last query with the last key. */
  causal?: boolean;
  /** A query sees only the last `window` keys, its own included. It implies `causal`. */
  window?: number;
  /** [queries, keys]. Bytes: 0 hides a key. Floats are added to the scores, and -Infinity hides. */
  mask?: Elements<'u8'> | Floats;
  /** The default is 1 / sqrt(headDim). */
  scale?: number;
  /** k and v are [keys, kvHeads, headDim] by default, and [kvHeads, keys, headDim] if 'head-major'. */
  kvLayout?: 'token-major' | 'head-major';
}

export interface AttentionQuery extends Pick<AttentionOptions, 'heads' | 'kvHeads' | 'headDim' | 'causal' | 'window'> {
  queries: number;
  keys: number;
  /** true for a mask of bytes. An estimate counts it as hiding nothing. */
  mask?: boolean | 'additive';
}

export interface Shape extends Required<Omit<AttentionQuery, 'window'>> {
  window: number | undefined;
  /** For a profile: how many keys the mask leaves to each query. */
  visible?: number[];
}

export interface Operands {
  q: Operand;
  k: Operand;
  v: Operand;
  mask: Operand | undefined;
  out: Operand;
  scale: number;
  headMajor: boolean;
}

const OPTION_KEYS = ['heads', 'kvHeads', 'headDim', 'causal', 'window', 'mask', 'scale', 'kvLayout', 'out'] as const;
const KV_LAYOUTS = ['token-major', 'head-major'] as const;
const LARGEST_FLOAT = 3.4028234663852886e38;
const UNIT_ROWS = 16;
/** A key's dimension takes about as long as this many of matmul's integer multiply-adds. */
const COST = 10;

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

function attend(runtime: Runtime, shape: Shape, { q, k, v, mask, out, scale, headMajor }: Operands): void {
  const { queries, keys, heads, kvHeads, headDim, causal, window } = shape;
  if (queries === 0) return;
  const group = heads / kvHeads;
  const headBytes = 4 * headDim;
  float[0] = scale;
  const job = [
    runtime.read(q),
    runtime.read(k),
    runtime.read(v),
    runtime.write(out),
    runtime.read(mask),
    +(shape.mask === 'additive'),
    +causal,
    queries,
    keys,
    heads,
    group,
    headDim,
    headMajor ? headBytes : kvHeads * headBytes,
    headMajor ? keys * headBytes : headBytes,
    floatBits[0],
    window ?? 0,
  ];
  const rowsPerList = mask || window ? group : queries * group;
  const units = ((queries * heads) / rowsPerList) * Math.ceil(rowsPerList / UNIT_ROWS);
  const rows = Math.min(rowsPerList, UNIT_ROWS);
  const scratchFloats = UNIT_ROWS + 2 * lanes(keys + 4) + rows * (lanes(headDim) + lanes(keys + 4));
  runtime.share('attention', job, units, COST * rows * keys * headDim, 4 * scratchFloats);
}

const reachOf = ({ queries, keys, causal }: Shape, query: number): number =>
  causal ? Math.max(query + 1 + keys - queries, 0) : keys;

const countInReach = (shape: Shape, query: number): number => Math.min(reachOf(shape, query), shape.window ?? Infinity);

/** Sums a function of the number of visible keys over all heads of all queries. */
function sumOverRows(shape: Shape, term: (visible: number) => number): number {
  let sum = 0;
  for (let query = 0; query < shape.queries; query++) sum += term(shape.visible?.[query] ?? countInReach(shape, query));
  return sum * shape.heads;
}

function countVisible(runtime: Runtime, shape: Shape, mask: Operand): number[] {
  const values = mask.view(runtime);
  const hidden = shape.mask === 'additive' ? -Infinity : 0;
  return Array.from({ length: shape.queries }, (_, query) => {
    let count = 0;
    const end = query * shape.keys + reachOf(shape, query);
    for (let at = end - countInReach(shape, query); at < end; at++) count += +(values[at] !== hidden);
    return count;
  });
}

function checkHeads(heads: number, kvHeads: number, headDim: number): void {
  checkInteger('headDim', headDim, 1);
  if (checkInteger('heads', heads, 1) % checkInteger('kvHeads', kvHeads, 1) !== 0) {
    throw outOfRange('kvHeads', `a divisor of heads (${heads})`, kvHeads);
  }
}

function checkWindow(window: number | undefined, causal: boolean): number | undefined {
  if (window === undefined) return window;
  if (!causal) throw outOfRange('causal', 'true or left out where there is a window', causal);
  return checkInteger('window', window, 1);
}

export const ATTENTION: OperationModel<AttentionQuery, Shape, Operands> = {
  name: 'attention',
  shapeOf(query) {
    checkOptions(query, ['queries', 'keys', 'heads', 'kvHeads', 'headDim', 'causal', 'window', 'mask'], 'shape');
    const {
      queries,
      keys,
      heads,
      kvHeads = heads,
      headDim,
      window,
      causal = window !== undefined,
      mask = false,
    } = query;
    checkHeads(heads, kvHeads, headDim);
    return {
      queries: checkInteger('queries', queries, 0),
      keys: checkInteger('keys', keys, 0),
      heads,
      kvHeads,
      headDim,
      causal: checkBoolean('causal', causal),
      window: checkWindow(window, causal),
      mask: mask === 'additive' ? mask : checkBoolean('mask', mask),
    };
  },
  logical: (shape) => ({ core: sumOverRows(shape, (visible) => 4 * visible * shape.headDim) }),
  bytes: ({ queries, keys, heads, kvHeads, headDim, mask }) =>
    8 * headDim * (queries * heads + keys * kvHeads) + queries * keys * (mask === 'additive' ? 4 : +mask),
  routes: [
    {
      ...ONLY_ROUTE,
      run: attend,
      work: (shape) => ({
        core: sumOverRows(
          shape,
          (visible) => lanes(visible) * (2 * lanes(shape.headDim) + 3) + 2 * visible * lanes(shape.headDim),
        ),
        other: sumOverRows(
          shape,
          (visible) => lanes(visible) * (shape.mask === 'additive' ? 2 : 1) + softmaxRowFlops(visible),
        ),
        // A row whose scores overflow f32 takes more, and an estimate cannot see into a mask.
        exact: false,
      }),
    },
  ],
};

export function attention(
  runtime: Runtime,
  q: Floats,
  k: Floats,
  v: Floats,
  options: AttentionOptions & { out?: Floats },
) {
  const {
    heads,
    kvHeads = heads,
    headDim,
    window,
    causal = window !== undefined,
    mask,
    kvLayout = 'token-major',
  } = checkOptions(options, OPTION_KEYS);
  checkHeads(heads, kvHeads, headDim);
  const { scale = 1 / Math.sqrt(headDim) } = options;
  const query = operand(runtime, 'q', q, 'f32');
  const key = operand(runtime, 'k', k, 'f32');
  const queries = countRows('q', query.length, heads * headDim, 'heads × headDim');
  const keys = countRows('k', key.length, kvHeads * headDim, 'kvHeads × headDim');
  const additive = elementTypeOf(mask) === 'f32';
  const operands = {
    q: query,
    k: key,
    v: sized(runtime, 'v', v, 'f32', key.length, 'k.length'),
    mask:
      mask === undefined
        ? mask
        : sized(runtime, 'mask', mask, additive ? 'f32' : 'u8', queries * keys, 'queries × keys'),
    out: output(runtime, options.out, 'f32', query.length, 'q.length'),
    scale: checkFinite('scale', scale, -LARGEST_FLOAT, LARGEST_FLOAT),
    headMajor: checkChoice('kvLayout', kvLayout, KV_LAYOUTS) === 'head-major',
  };
  const { out } = operands;
  for (const input of [query, key, operands.v, operands.mask]) out.checkApart(input);
  const shape: Shape = {
    queries,
    keys,
    heads,
    kvHeads,
    headDim,
    causal: checkBoolean('causal', causal),
    window: checkWindow(window, causal),
    mask: additive ? 'additive' : mask !== undefined,
  };
  if (operands.mask && runtime.recorders.length > 0) shape.visible = countVisible(runtime, shape, operands.mask);
  perform(runtime, ATTENTION, shape, operands);
  return out.result(runtime);
}
