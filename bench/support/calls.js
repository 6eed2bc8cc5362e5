// The operations' sample calls, on resident operands. Each returns { call, work }.
import { createKernels } from 'nibblekit';
import { importSource } from './source.js';

const { benchSample, buildGgmlBlocks, CaseData, GGML_TYPES, residentCall } = await importSource(
  'tools/bench/workloads.ts',
  'oracle/cases/data.ts',
  'oracle/weights/ggml.ts',
  'oracle/weights/samples.ts',
);

export const BUILDS = [...new Set(['simd128', (await createKernels()).info.simd])];

/** The benchmarks dispose of whole instances. */
const keep = (handle) => handle;

function described(nk, call) {
  const profile = nk.startProfile();
  call();
  return { call, work: profile.stop().rows[0] };
}

export const sampleOf = (nk, op, shape) => described(nk, residentCall(nk, benchSample(op, shape), keep));

function weightsOf(nk, { ggml, ...shape }) {
  if (!ggml) return benchSample('pack', shape).args[0];
  const { rows, cols } = shape;
  const bytes = buildGgmlBlocks(ggml, (rows * cols) / GGML_TYPES[ggml].values, new CaseData(2, 'f32'));
  return nk.importGgml(ggml, bytes, { rows, cols });
}

/** One set of weights for any M. With `copies`, each call takes the next copy, so that none is in the cache. */
export function matmulsOf(nk, { activations = 'int8-block', copies = 1, ...shape }) {
  const weights = weightsOf(nk, shape);
  const matrices = Array.from({ length: copies }, () => nk.pack(weights));
  let turn = 0;
  return (m) => {
    const x = nk.tensor(benchSample('matmul', { m, cols: shape.cols }).args[0]);
    const options = { activations: shape.bits === 32 ? 'f32' : activations, out: nk.tensor(m * shape.rows) };
    return described(nk, () => nk.matmul(x, matrices[turn++ % copies], options));
  };
}

/** Nine heads of 64 on three KV heads, as in SmolLM2-135M. */
export const attentionOf = (nk, queries, keys) =>
  sampleOf(nk, 'attention', { queries, keys, heads: 9, kvHeads: 3, headDim: 64, causal: true });
