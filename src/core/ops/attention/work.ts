// What the kernel executes. It follows the bands, runs and tiles of assembly/attention/attention.ts.
import { roundDown, roundUp } from '../../../common/multiples.js';
import { cacheWidth } from '../../../encodings/cache-widths.js';
import { BAND_ROWS, RUN_KEYS, STRIP, TILE_ROWS } from '../../../generated/kernels.js';
import type { ElementArray } from '../../runtime/elements.js';
import { quantizeHeadFlops } from '../append-cache/op.js';
import type { Work } from '../route.js';
import { lanes } from '../shapes.js';
import { EXP_FLOPS } from '../softmax/op.js';
import type { Run, Shape } from './shape.js';

/** The runs of one query. Without `isHidden`, every key that causality and the window leave is visible. */
function runsOf(shape: Shape, query: number, isHidden?: (key: number) => boolean): Run[] {
  const { queries, keys, causal, window, start } = shape;
  const reach = causal ? Math.max(query + 1 + keys - queries, 0) : keys;
  const runs: [number, number][] = [];
  for (let key = Math.max(reach - window, 0); key < reach; key += isHidden ? 1 : RUN_KEYS) {
    if (isHidden?.(key)) continue;
    const last = runs.at(-1);
    if (last && last[1] - last[0] < RUN_KEYS) last[1]++;
    else runs.push([start + key, start + key + (isHidden ? 1 : Math.min(RUN_KEYS, reach - key))]);
  }
  return runs;
}

const countKeys = (runs: Run[]): number => runs.reduce((sum, [begin, end]) => sum + end - begin, 0);

/** Lets the counts of a call follow what its mask and bias hide. The rule for spans is that of assembly/attention/mask.ts. */
export function noteHidden(shape: Shape, mask: ElementArray | undefined, bias: ElementArray | undefined): void {
  const { queries, keys, heads, start } = shape;
  const hiding = shape.mask === 'additive' ? -Infinity : 0;
  const byHead = Array.from({ length: bias ? heads : 1 }, (): Run[][] => []);
  let [lastFirst, lastCount, hasSpans] = [0, 0, true];
  for (let query = 0; query < queries; query++) {
    byHead.forEach((byQuery, head) => {
      const isHidden = (key: number) =>
        mask?.[query * keys + key] === hiding || bias?.[(head * queries + query) * keys + key] === -Infinity;
      const runs = (byQuery[query] = runsOf(shape, query, isHidden));
      const [first, count] = [(runs[0]?.[0] ?? start) - start, countKeys(runs)];
      for (let key = first; key < first + count; key++) hasSpans &&= !isHidden(key);
      hasSpans &&=
        head > 0
          ? first === lastFirst && count === lastCount
          : count >= lastCount && (lastCount === 0 || first === lastFirst || first === lastFirst + 1);
      [lastFirst, lastCount] = [first, count];
    });
  }
  shape.maskedRuns = byHead;
  shape.listsKeys = !hasSpans;
}

const allRunsOf = (shape: Shape): Run[][][] =>
  shape.maskedRuns ?? [Array.from({ length: shape.queries }, (_, query) => runsOf(shape, query))];

/** The keys that the queries see, summed over the queries and heads. */
export function countVisible(shape: Shape): number {
  const byHead = allRunsOf(shape);
  return (shape.heads / byHead.length) * countKeys(byHead.flat(2));
}

/** Calls `visit` with the runs of each tile's rows, for one KV head. */
function forEachTile(shape: Shape, kvHead: number, visit: (tile: Run[], isFirstRun: boolean) => void): void {
  const group = shape.heads / shape.kvHeads;
  const byHead = allRunsOf(shape);
  const rows = Array.from(
    { length: shape.queries * group },
    (_, row) => byHead[(kvHead * group + (row % group)) % byHead.length][Math.floor(row / group)],
  );
  for (let first = 0; first < rows.length;) {
    const sharingList = shape.bias ? 1 : group - (first % group);
    const height = Math.min(BAND_ROWS - (first % BAND_ROWS), shape.listsKeys ? sharingList : BAND_ROWS);
    const band = rows.slice(first, (first += height));
    for (let run = 0; run < band.at(-1)!.length; run++) {
      const live = band.filter((runs) => run < runs.length).map((runs) => runs[run]);
      for (let row = 0; row < live.length; row += TILE_ROWS) visit(live.slice(row, row + TILE_ROWS), run === 0);
    }
  }
}

/** In one lane, a step of the 16-bit dot product is two multiplies and two adds. */
const STEP_INT_OPS = 4;
/** One lane of the exponential in shares.ts. */
const POWER_FLOPS = 15;
/** A division, tanh, a product, and the product and sum of a second pass over the scores. */
const CAP_FLOPS = EXP_FLOPS + 20;
/** sumAcross adds two whole vectors. */
const ACROSS_FLOPS = 8;

export function attentionWork(shape: Shape): Work {
  const { queries, heads, kvHeads, headDim, mask, bias, softcap } = shape;
  const { scaledBy } = cacheWidth(shape.cacheBits);
  const dimensions = roundUp(headDim, STRIP);
  const keyFlops = POWER_FLOPS + 3 + +(mask === 'additive') + +bias + (softcap ? CAP_FLOPS : 0);
  let [core, other, dequant, quantize, intOps] = [0, 0, 0, 0, 0];
  const addTile = (tile: Run[], isFirstRun: boolean) => {
    const [begin, end] = [tile[0][0], tile.at(-1)![1]];
    const scores = roundUp(end, STRIP) - roundDown(begin, STRIP);
    for (const run of tile) {
      const keys = run[1] - run[0];
      const padded = roundUp(keys, 8);
      core += padded;
      other += padded * keyFlops + ACROSS_FLOPS;
      other += 3 + lanes(headDim) + (isFirstRun ? 0 : 9 + 4 * EXP_FLOPS + 2 * lanes(headDim));
      if (scaledBy) {
        const pairs = Math.ceil(end / 2) - Math.floor(begin / 2);
        intOps += STEP_INT_OPS * (scores * Math.ceil(headDim / 2) + pairs * dimensions);
        dequant += 2 * padded;
        quantize += 2 * padded + 2 + (scaledBy === 'length' ? padded + ACROSS_FLOPS + 1 : 0);
      } else {
        core += 2 * (scores * headDim + keys * dimensions);
      }
    }
  };
  // Only a bias can make one KV head's work differ from another's.
  const alike = bias && shape.listsKeys ? 1 : kvHeads;
  for (let kvHead = 0; kvHead < kvHeads; kvHead += alike) forEachTile(shape, kvHead, addTile);
  return {
    core: alike * core,
    other: alike * other,
    dequant: alike * dequant,
    quantize: alike * quantize + (scaledBy ? queries * heads * (quantizeHeadFlops(headDim, 'length') + 1) : 0),
    intOps: alike * intOps,
    // A row whose scores overflow f32 takes more, and an estimate cannot see into a mask.
    exact: false,
  };
}
