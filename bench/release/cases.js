// What is timed beside the release, and the ratio that each case aims for.
import { importSource } from '../support/source.js';
import { fileBytes, FORMATS, importedFor, matmulCall, SIZE, weightsOf } from './matmul.js';

const { planCases, Random } = await importSource('tools/bench/plan.ts', 'common/random.ts');

const NO_SLOWER = 0.95;
/** Three times the 32 MB of a large L3 cache. */
const BEYOND_CACHE_BYTES = 96 * 2 ** 20;

function matmul(simd, format, activations, m, target, { fromMemory = false } = {}) {
  const copies = fromMemory ? Math.ceil(BEYOND_CACHE_BYTES / fileBytes(format, SIZE * SIZE)) : 1;
  return {
    name: `${simd} ${format} ${activations} M=${m}${fromMemory ? ' memory' : ''}`,
    simd,
    target,
    operations: 2 * m * SIZE * SIZE,
    prepare(ours, theirs) {
      const random = new Random(1);
      const [weights, x] = [weightsOf(format, SIZE, SIZE, random), random.floats(m * SIZE)];
      return [
        matmulCall(ours, weights, x, activations, copies),
        matmulCall(theirs, importedFor(theirs, weights), x, activations, copies),
      ];
    },
  };
}

/** The cases that must beat the release. `hasByteDot` says that the 32-bit dot product is one instruction here. */
export function goalCases(hasByteDot) {
  const prefill = (format, target, activations = 'int8-block') => matmul('relaxed', format, activations, 128, target);
  const decode = (format, target) => matmul('relaxed', format, 'int8-block', 1, target, { fromMemory: true });
  return [
    ...['int8', 'Q8_0'].map((format) => prefill(format, hasByteDot ? 1.6 : NO_SLOWER)),
    ...['Q5_0', 'Q5_K', 'Q6_K'].map((format) => prefill(format, 1.3)),
    prefill('int4', 1.5, 'int8-row'),
    ...['int4', 'Q4_0'].map((format) => prefill(format, 1.15)),
    ...Object.entries({ Q4_0: 1.1, Q4_K: 1.3, Q5_0: 1.4, Q6_K: 1.4 }).map((entry) => decode(...entry)),
    matmul('simd128', 'int4', 'int8-block', 1, 1.15),
  ];
}

/** Every matmul of the release, and the benchmark's own cases of its other operations. */
export function routeCases(simd, releaseOperations) {
  const matmuls = FORMATS.flatMap((format) =>
    (format === 'dense' ? ['f32'] : ['int8-block', 'int8-row', 'f32']).flatMap((activations) =>
      [1, ...(format === 'int4' ? [4] : []), 128].map((m) => matmul(simd, format, activations, m, NO_SLOWER)),
    ),
  );
  const others = planCases({ op: releaseOperations.filter((op) => op !== 'matmul') }).map(({ op, shape, prepare }) => ({
    name: `${simd} ${op} ${shape}`,
    simd,
    target: NO_SLOWER,
    prepare: (...instances) => instances.map((nk) => prepare(nk, (handle) => handle)),
  }));
  return [...matmuls, ...others];
}
