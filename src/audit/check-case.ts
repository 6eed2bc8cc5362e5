import { isDeepStrictEqual } from 'node:util';
import { type Prepare, withCall } from '../bench/with-call.js';
import type { Kernels, PackedMatrix, RouteWork } from '../index.js';
import { type AuditCase, CALLS } from './calls.js';
import type { Counter, Executed } from './counter.js';
import { type NominalEstimate, onnxRuntimeEstimate } from './onnxruntime-estimate.js';

export interface CaseResult {
  build: string;
  op: string;
  route: string;
  group: string;
  shape: string;
  logicalOps: number;
  exact: boolean;
  estimated: { flops: number; intOps: number };
  executed: Executed;
  onnxRuntime?: NominalEstimate;
  /** Empty if the case passed. */
  problems: string[];
}

/** For FLOP counts that are not marked exact. */
export const TOLERANCE = 0.01;

export const relativeError = (estimated: number, executed: number): number =>
  estimated === executed ? 0 : Math.abs(estimated - executed) / Math.max(estimated, executed);

/** Which of the matmul kernels a route must have entered. */
function matmulKernelsOf(route: string): string[] {
  if (route === 'empty') return [];
  if (route.startsWith('int8')) return [route.endsWith('-tile') ? 'matmulInteger' : 'matmulIntegerRows'];
  return [route === 'f32-row' ? 'matmulFloatRow' : 'matmulFloat'];
}

/** A packed matrix is opaque, so it is compared by its weights. */
const contentsOf = (nk: Kernels, { op }: AuditCase, result: unknown): unknown =>
  op === 'pack' ? nk.dequantizeBlocks(result as PackedMatrix) : result;

function profiled<Result>(nk: Kernels, call: () => Result) {
  const profile = nk.startProfile();
  return { result: call(), rows: profile.stop().rows };
}

const workOf = ({ op, route, logical, flops, intOps, bytes, exact }: RouteWork) => [
  op,
  route,
  logical,
  flops,
  intOps,
  bytes,
  exact,
];

export function checkCase(build: string, plain: Kernels, counter: Counter, entry: AuditCase): CaseResult {
  const { op, group, shape, data = {} } = entry;
  const definition = CALLS[op] as (typeof CALLS)['matmul'];
  const prepare: Prepare = (nk, keep) => definition.prepare(nk, shape as never, data, keep);
  const [unprofiled, withProfile] = withCall(plain, prepare, (call) =>
    [call(), profiled(plain, call).result].map((result) => contentsOf(plain, entry, result)),
  );
  const { rows, executed, instrumented } = withCall(counter.nk, prepare, (call) => {
    const { result: counted, rows } = profiled(counter.nk, () => counter.count(call));
    return { rows, executed: counted.executed, instrumented: contentsOf(counter.nk, entry, counted.result) };
  });

  const estimate = counter.nk.estimate(op, shape);
  // An estimate cannot see into a mask, and a profile can.
  const work = data.hiding ? (rows[0] ?? estimate) : estimate;
  const problems: string[] = [];
  const expect = (holds: boolean, problem: string) => holds || problems.push(problem);
  const [core, bias = 0] = definition.logical(shape as never, data);
  expect(
    isDeepStrictEqual(work.logical, { core, bias }),
    `logical count ${work.logical.core} + ${work.logical.bias}, not ${core} + ${bias}`,
  );
  expect(
    rows.length === 1 &&
      rows[0].calls === 1 &&
      rows[0].route === estimate.route &&
      isDeepStrictEqual(workOf(rows[0]), workOf(work)),
    'the profile does not hold this one call with its estimate',
  );
  const entered = executed.kernels.filter((name) => name.startsWith('matmul'));
  expect(
    isDeepStrictEqual(entered, op === 'matmul' ? matmulKernelsOf(work.route) : []),
    `the route ran on ${entered.join(', ') || 'no kernel'}`,
  );
  expect(
    relativeError(work.flops.total, executed.flops) <= (work.exact ? 0 : TOLERANCE),
    `${work.flops.total} FLOPs estimated, ${executed.flops} executed`,
  );
  expect(work.intOps === executed.intOps, `${work.intOps} integer operations estimated, ${executed.intOps} executed`);
  expect(isDeepStrictEqual(unprofiled, withProfile), 'profiling changes the output');
  expect(isDeepStrictEqual(unprofiled, instrumented), 'instrumenting changes the output');

  const settings = Object.entries({ ...shape, ...data }).filter(([, value]) => value !== undefined && value !== false);
  return {
    build,
    op,
    route: work.route,
    group,
    shape: settings.map(([key, value]) => (value === true ? key : `${key}=${value as string}`)).join(' '),
    logicalOps: core + bias,
    exact: work.exact,
    estimated: { flops: work.flops.total, intOps: work.intOps },
    executed,
    onnxRuntime: entry.op === 'matmul' ? onnxRuntimeEstimate(entry.shape) : undefined,
    problems,
  };
}
