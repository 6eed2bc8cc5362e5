// Looks for cliffs: `npm run bench:sweep -- [rows] [shapes] [threads] [dispatch]`. The calls of one line of a table are
// timed in turn, and each is given as a ratio to one of the others.
import { createKernels } from 'nibblekit';
import { attentionOf, BUILDS, matmulsOf } from '../support/calls.js';
import { MACHINE, printTable } from '../support/data.js';
import { interleave, median, speedUps, withQuartiles } from '../support/interleave.js';

const ROW_COUNTS = [...Array.from({ length: 17 }, (_, i) => i + 1), 32, 128, 512];
const FORMATS = {
  'int4/32': {},
  'int4/128': { blockSize: 128 },
  'int4/channel': { blockSize: 8192 },
  'int2/32': { bits: 2 },
  'int8/32': { bits: 8 },
  Q4_K: { ggml: 'Q4_K' },
  Q5_K: { ggml: 'Q5_K' },
  Q6_K: { ggml: 'Q6_K' },
  'int4/32, int8-row': { activations: 'int8-row' },
  'int4/32, f32': { activations: 'f32' },
  dense: { bits: 32 },
};
const LAYER = { rows: 576, cols: 1536 };
const SQUARE = { rows: 2048, cols: 2048 };
const SHAPES = {
  '2048 x 2048': SQUARE,
  '576 x 1536': LAYER,
  '2048 x 8192': { rows: 2048, cols: 8192 },
  '4096 x 4096': { rows: 4096, cols: 4096 },
  '49152 x 576': { rows: 49152, cols: 576 },
  '2048 x 2048, 400 MB in turn': { ...SQUARE, copies: 150 },
};
/** A system takes some milliseconds to move a woken worker to a core of its own. */
const THREADED = { rounds: 21, time: 120 };
const QUICK = { rounds: 9, time: 5, warmUp: 30 };

/** The time of each call's multiply-adds, over that of the first's. */
async function relativeCosts(entries) {
  const times = await interleave(
    Object.values(entries).map(({ call }) => call),
    QUICK,
  );
  const costs = Object.values(entries).map(({ work }, i) => times[i].map((ms) => ms / work.logical.core));
  return Object.fromEntries(
    Object.keys(entries).map((name, i) => [name, median(speedUps(costs[0], costs[i])).toFixed(2)]),
  );
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

async function withKernels(options, use) {
  const nk = await createKernels(options);
  return use(nk).finally(() => nk.dispose());
}

const SWEEPS = {
  async *rows(simd) {
    console.log(`Time for each row at M, over that at M = 1; 576 x 1536, ${simd}`);
    for (const [format, settings] of Object.entries(FORMATS)) {
      yield withKernels({ simd }, async (nk) => {
        const at = matmulsOf(nk, { ...LAYER, ...settings });
        return { ...(await relativeCosts(Object.fromEntries(ROW_COUNTS.map((m) => [m, at(m)])))), format };
      });
    }
  },
  async *shapes(simd) {
    console.log(`Time for each multiply-add, over that of the first column; ${simd}`);
    for (const [format, m] of [
      ['int4/32', 1],
      ['int4/32', 32],
      ['int4/32', 128],
      ['int4/32, f32', 32],
    ]) {
      yield withKernels({ simd }, async (nk) => ({
        case: `${format}, M = ${m}`,
        ...(await relativeCosts(mapValues(SHAPES, (shape) => matmulsOf(nk, { ...shape, ...FORMATS[format] })(m)))),
      }));
    }
  },
  async *threads(simd) {
    console.log(`Two threads over one, ${simd}`);
    const cases = {
      'int4 2048 x 2048, M = 128': (nk) => matmulsOf(nk, SQUARE)(128),
      'int4 2048 x 2048, M = 1': (nk) => matmulsOf(nk, SQUARE)(1),
      'int4 576 x 1536, M = 1': (nk) => matmulsOf(nk, LAYER)(1),
      'attention, 128 over 2048': (nk) => attentionOf(nk, 128, 2048),
      'attention, 1 over 2048': (nk) => attentionOf(nk, 1, 2048),
    };
    for (const [name, make] of Object.entries(cases)) {
      const instances = await Promise.all([1, 2].map((threads) => createKernels({ simd, threads })));
      const [one, two] = await interleave(
        instances.map((nk) => make(nk).call),
        THREADED,
      );
      for (const nk of instances) nk.dispose();
      yield { case: name, 'ratio (quartiles)': withQuartiles(speedUps(two, one)) };
    }
  },
  async *dispatch(simd) {
    console.log(
      `A whole one-row 16 x 32 matmul, which is nearly all JavaScript, in percent of a 576 x 576 one; ${simd}`,
    );
    yield withKernels({ simd }, async (nk) => {
      const batchOf =
        ({ call }) =>
        () => {
          for (let i = 0; i < 100; i++) call();
        };
      const [tiny, layer] = await interleave(
        [
          { rows: 16, cols: 32 },
          { rows: 576, cols: 576 },
        ].map((shape) => batchOf(matmulsOf(nk, shape)(1))),
      );
      return { 'percent (quartiles)': withQuartiles(speedUps(layer, tiny).map((share) => 100 * share)) };
    });
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SWEEPS);
const unknown = chosen.find((name) => !(name in SWEEPS));
if (unknown) throw new Error(`there is no sweep ${unknown}; choose from ${Object.keys(SWEEPS).join(', ')}`);
console.log(`${MACHINE}\n`);
for (const name of chosen) {
  for (const simd of BUILDS) {
    const rows = [];
    for await (const row of SWEEPS[name](simd)) rows.push(row);
    printTable(rows);
  }
}
