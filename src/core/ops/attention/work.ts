// What the kernel executes. It follows the bands, runs and tiles of assembly/attention/attention.ts.
import { roundDown, roundUp } from '../../../common/multiples.js';
import { BAND_ROWS, RUN_KEYS, STRIP, TILE_ROWS } from '../../../generated/kernels.js';
import type { ElementArray } from '../../runtime/elements.js';
import { quantizeHeadFlops } from '../append-cache/op.js';
import type { Work } from '../route.js';
import { lanes } from '../shapes.js';
import { EXP_FLOPS } from '../softmax/op.js';
import type { Run, Shape } from './shape.js';

/** The runs of one query. Without `mask`, every key that causality and the window leave is visible. */
function runsOf(shape: Shape, query: number, mask?: ElementArray): Run[] {
  const { queries, keys, causal, window, start } = shape;
  const reach = causal ? Math.max(query + 1 + keys - queries, 0) : keys;
  const hidden = shape.mask === 'additive' ? -Infinity : 0;
  const runs: [number, number][] = [];
  for (let key = Math.max(reach - window, 0); key < reach; key += mask ? 1 : RUN_KEYS) {
    if (mask?.[query * keys + key] === hidden) continue;
    const last = runs.at(-1);
    if (last && last[1] - last[0] < RUN_KEYS) last[1]++;
    else runs.push([start + key, start + key + (mask ? 1 : Math.min(RUN_KEYS, reach - key))]);
  }
  return runs;
}

/** Lets the counts of a call follow what its mask holds. The rule for spans is that of assembly/attention/mask.ts. */
export function noteMask(shape: Shape, mask: ElementArray): void {
  const { queries, keys, start } = shape;
  const hidden = shape.mask === 'additive' ? -Infinity : 0;
  let [lastBegin, lastCount] = [0, 0];
  shape.maskedRuns = Array.from({ length: queries }, (_, query) => runsOf(shape, query, mask));
  shape.listsKeys = shape.maskedRuns.some((runs, query) => {
    const begin = (runs[0]?.[0] ?? start) - start;
    const count = runs.reduce((sum, run) => sum + run[1] - run[0], 0);
    const follows = count >= lastCount && (lastCount === 0 || begin === lastBegin || begin === lastBegin + 1);
    [lastBegin, lastCount] = [begin, count];
    return !follows || mask.subarray(query * keys + begin, query * keys + begin + count).includes(hidden);
  });
}

const allRunsOf = (shape: Shape): Run[][] =>
  shape.maskedRuns ?? Array.from({ length: shape.queries }, (_, query) => runsOf(shape, query));

/** The keys that the queries see, summed over the queries. */
export const countVisible = (shape: Shape): number =>
  allRunsOf(shape)
    .flat()
    .reduce((sum, [begin, end]) => sum + end - begin, 0);

/** Calls `visit` with the runs of each tile's rows, for one KV head. */
function forEachTile(shape: Shape, visit: (tile: Run[], isFirstRun: boolean) => void): void {
  const group = shape.heads / shape.kvHeads;
  const rows = allRunsOf(shape).flatMap((runs) => new Array<Run[]>(group).fill(runs));
  for (let first = 0; first < rows.length;) {
    const inQuery = shape.listsKeys ? group - (first % group) : BAND_ROWS;
    const band = rows.slice(first, (first += Math.min(BAND_ROWS - (first % BAND_ROWS), inQuery)));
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
/** sumAcross adds two whole vectors. */
const ACROSS_FLOPS = 8;

export function attentionWork(shape: Shape): Work {
  const { queries, heads, kvHeads, headDim, cacheBits = 32 } = shape;
  const integers = cacheBits !== 32;
  const dimensions = roundUp(headDim, STRIP);
  let [core, other, dequant, quantize, intOps] = [0, 0, 0, 0, 0];
  forEachTile(shape, (tile, isFirstRun) => {
    const [begin, end] = [tile[0][0], tile.at(-1)![1]];
    const scores = roundUp(end, STRIP) - roundDown(begin, STRIP);
    for (const run of tile) {
      const keys = run[1] - run[0];
      const padded = roundUp(keys, 8);
      core += padded;
      other += padded * (POWER_FLOPS + (shape.mask === 'additive' ? 4 : 3)) + ACROSS_FLOPS;
      other += 3 + lanes(headDim) + (isFirstRun ? 0 : 9 + 4 * EXP_FLOPS + 2 * lanes(headDim));
      if (integers) {
        const pairs = Math.ceil(end / 2) - Math.floor(begin / 2);
        intOps += STEP_INT_OPS * (scores * Math.ceil(headDim / 2) + pairs * dimensions);
        dequant += 2 * padded;
        quantize += 2 * padded + 2 + (cacheBits === 16 ? padded + ACROSS_FLOPS + 1 : 0);
      } else {
        core += 2 * (scores * headDim + keys * dimensions);
      }
    }
  });
  return {
    core: kvHeads * core,
    other: kvHeads * other,
    dequant: kvHeads * dequant,
    quantize: kvHeads * quantize + (integers ? queries * heads * (quantizeHeadFlops(headDim, 16) + 1) : 0),
    intOps: kvHeads * intOps,
    // A row whose scores overflow f32 takes more, and an estimate cannot see into a mask.
    exact: false,
  };
}
