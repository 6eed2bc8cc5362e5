// The calls that are timed beside the release. `targets` are the ratios that each aims for, by default and with wideVectors.
import { importSource } from '../support/source.js';
import { fileBytes, FORMATS, matmulCall, SIZE, weightsOf } from './matmul.js';

const { planCases, Random } = await importSource('tools/bench/plan.ts', 'common/random.ts');

const NO_SLOWER = { default: 0.95, wide: 0.95 };
/** Three times the 32 MB of a large L3 cache. */
const BEYOND_CACHE_BYTES = 96 * 2 ** 20;

function matmul(simd, format, activations, m, { fromMemory = false, rows = SIZE, cols = SIZE } = {}) {
  const copies = fromMemory ? Math.ceil(BEYOND_CACHE_BYTES / fileBytes(format, rows * cols)) : 1;
  const size = rows === SIZE ? '' : ` N=${rows} K=${cols}`;
  return {
    name: `${simd} ${format} ${activations} M=${m}${size}${fromMemory ? ' memory' : ''}`,
    simd,
    targets: NO_SLOWER,
    operations: 2 * m * rows * cols,
    prepare(nk) {
      const random = new Random(1);
      return matmulCall(nk, weightsOf(format, rows, cols, random), random.floats(m * cols), activations, copies);
    },
  };
}

function smallAdd(simd) {
  function prepare(nk) {
    const [a, b, out] = [1, 2, 3].map((seed) => nk.tensor(new Random(seed).floats(64)));
    const options = { out };
    return () => nk.add(a, b, options);
  }
  return { name: `${simd} add of 64`, simd, prepare };
}

/** The cases with a goal of their own. The small ones are nearly all JavaScript. */
export function goalCases(simd) {
  const goal = (entry, byDefault, wide) => ({ ...entry, targets: { default: byDefault, wide } });
  const small = [matmul(simd, 'int4', 'int8-block', 1, { rows: 16, cols: 32 }), smallAdd(simd)];
  return [
    ...['int4', 'int8'].map((format) => goal(matmul(simd, format, 'int8-block', 128), 0.97, 1.65)),
    ...['dense', 'int4'].map((format) => goal(matmul(simd, format, 'f32', 128), 0.97, 1.6)),
    goal(matmul(simd, 'int4', 'int8-block', 4), 1.12, 1.7),
    goal(matmul(simd, 'int4', 'int8-block', 1), 0.97, 1.35),
    ...small.map((entry) => goal({ ...entry, isSmall: true }, 1)),
  ];
}

/** Every format's matmuls, and the benchmark's own cases of these other operations. */
function routeCases(simd, operations) {
  const matmuls = FORMATS.flatMap((format) => [
    ...(format === 'dense' ? ['f32'] : ['int8-block', 'int8-row', 'f32']).flatMap((activations) =>
      [1, 4, 128].map((m) => matmul(simd, format, activations, m)),
    ),
    ...(format === 'dense' ? [] : [matmul(simd, format, 'int8-block', 1, { fromMemory: true })]),
  ]);
  const others = planCases({ op: operations.filter((op) => op !== 'matmul') }).map(({ op, shape, prepare }) => ({
    name: `${simd} ${op} ${shape}`,
    simd,
    targets: NO_SLOWER,
    prepare: (nk) => prepare(nk, (handle) => handle),
  }));
  return [...matmuls, ...others];
}

/** `builds` begins with the best one, and `operations` are the release's. */
export function allCases({ builds, operations }) {
  const goals = goalCases(builds[0]);
  const isNew = ({ name }) => !goals.some((goal) => goal.name === name);
  return [...goals, ...builds.flatMap((simd) => routeCases(simd, operations)).filter(isNew)];
}
