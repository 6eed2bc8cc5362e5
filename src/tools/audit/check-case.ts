import { isDeepStrictEqual } from 'node:util';
import { contentsOf, methodOf, withHandles } from '../bench/sample-call.js';
import { type Prepare, withCall } from '../bench/with-call.js';
import type { Kernels, RouteWork, Shapes } from '../../core/index.js';
import { describeShape } from '../../oracle/cases/cases.js';
import { CaseData } from '../../oracle/cases/data.js';
import { casesOf } from '../../reference/operations.js';
import type { AuditCase } from './cases.js';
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
  return [route.endsWith('-row') ? 'matmulFloatRow' : 'matmulFloat'];
}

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
  const { op, group, shape } = entry;
  const cases = casesOf(op);
  const args = cases.build(shape, new CaseData(1, 'f32'));
  // Each call gets arguments of its own, as it may update them.
  const prepare: Prepare = (nk, keep) => {
    const given = withHandles(nk, { op, shape, args: structuredClone(args) }, keep);
    return () => methodOf(nk, op)(...given);
  };
  const unprofiled = withCall(plain, prepare, (call) => contentsOf(plain, op, call()));
  const withProfile = withCall(plain, prepare, (call) => contentsOf(plain, op, profiled(plain, call).result));
  const { rows, executed, instrumented } = withCall(counter.nk, prepare, (call) => {
    const { result: counted, rows } = profiled(counter.nk, () => counter.count(call));
    return { rows, executed: counted.executed, instrumented: contentsOf(counter.nk, op, counted.result) };
  });

  const query = cases.query(shape) as Shapes[typeof op];
  const estimate = counter.nk.estimate(op, query);
  const work = cases.workDependsOnData?.(shape) ? (rows[0] ?? estimate) : estimate;
  const problems: string[] = [];
  const expect = (holds: boolean, problem: string) => holds || problems.push(problem);
  const { core, bias = 0 } = cases.logical(shape, args);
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
    isDeepStrictEqual(entered, op.startsWith('matmul') ? matmulKernelsOf(work.route) : []),
    `the route ran on ${entered.join(', ') || 'no kernel'}`,
  );
  expect(
    relativeError(work.flops.total, executed.flops) <= (work.exact ? 0 : TOLERANCE),
    `${work.flops.total} FLOPs estimated, ${executed.flops} executed`,
  );
  expect(work.intOps === executed.intOps, `${work.intOps} integer operations estimated, ${executed.intOps} executed`);
  expect(isDeepStrictEqual(unprofiled, withProfile), 'profiling changes the output');
  expect(isDeepStrictEqual(unprofiled, instrumented), 'instrumenting changes the output');

  return {
    build,
    op,
    route: work.route,
    group,
    shape: describeShape(shape),
    logicalOps: core + bias,
    exact: work.exact,
    estimated: { flops: work.flops.total, intOps: work.intOps },
    executed,
    onnxRuntime: op === 'matmul' ? onnxRuntimeEstimate(query as Shapes['matmul']) : undefined,
    problems,
  };
}
