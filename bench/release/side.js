// The process of one side: see ../support/sides.js.
import { timeOnce } from '../support/interleave.js';
import { createKernels } from '../support/library.js';
import { allCases } from './cases.js';

export * from '../runner/side.js';

const WARM_UP_MS = 100;
const ROUND_MS = 15;

/** A small call takes little longer than reading the clock. */
const SMALL_CALLS = 100;

let nk, repeated, repeats;

export async function describe() {
  const { info, routes } = await createKernels();
  return { builds: [...new Set([info.simd, 'simd128'])], operations: [...new Set(routes().map(({ op }) => op))] };
}

/** For a matmul, resolves to its count of operations and its result. */
export async function prepare(name, release) {
  const entry = allCases(release).find((each) => each.name === name);
  nk?.dispose();
  nk = await createKernels({ simd: entry.simd });
  const call = entry.prepare(nk);
  repeats = entry.isSmall ? SMALL_CALLS : 1;
  repeated = () => {
    for (let i = 0; i < repeats; i++) call();
  };
  // V8 swaps in optimized code between calls, so a long call needs a second turn.
  for (const turn of [WARM_UP_MS, ROUND_MS]) await timeOnce(repeated, turn);
  return entry.operations && { operations: entry.operations, result: call().data.slice() };
}

export const time = async () => (await timeOnce(repeated, ROUND_MS)) / repeats;
