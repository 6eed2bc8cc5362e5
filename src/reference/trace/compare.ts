// Errors grow from step to step, so no one tolerance fits. The trace says how far rounding alone moves each step.
import { checkChoice, checkOptions, checkPositive, wrongType } from '../../common/arguments.js';
import { IDS, relativeError, type TracedStep } from '../../formats/trace.js';
import { BF16, F16, roundToFormat, type FloatFormat } from '../../oracle/floats.js';
import { readDump, readTrace, type Dump, type FileBytes, type Trace, type Values } from './files.js';
import { candidatesFor } from './layouts.js';
import { TraceReport, type Departure, type StepResult } from './report.js';

export const TRACE_PRECISIONS = ['f32', 'f16', 'bf16', 'int8'] as const;
export type TracePrecision = (typeof TRACE_PRECISIONS)[number];

export interface CompareTraceOptions {
  /** What the port computes in; 'int8' is for int8 activations. By default, the narrowest float that its values fit. */
  precision?: TracePrecision;
  /** How many times the error of rounding alone a step may be off: 5 by default. */
  margin?: number;
  /** Names in the dump to leave out. Any other that is no step's fails the comparison. */
  ignore?: readonly string[];
}

export const DEFAULT_MARGIN = 5;

/** A step of all zeros has an error of 1, which no precision or margin may excuse. */
const MOST_ALLOWED = 0.5;

/** Relative to f16. The long sums of f32 lose about five bits, where those of a half-float kernel are kept wider. */
const ROUNDING = { f32: 2 ** (11 - 24 + 5), f16: 1, bf16: 2 ** (11 - 8) };

/** For each token. One whose measured error is low may just have been lucky, so the others set a floor. */
function roundingErrors({ halfErrors, int8Errors }: TracedStep, precision: TracePrecision): number[] {
  if (precision === 'int8' && !int8Errors)
    throw new RangeError('precision "int8" needs the trace of a quantized model');
  const errors = halfErrors.map((error, token) =>
    precision === 'int8' ? Math.max(int8Errors![token], error) : error * ROUNDING[precision],
  );
  const sorted = errors.toSorted((a, b) => a - b);
  const floor = Math.max(sorted[errors.length >> 1], sorted.at(-1)! / 3);
  return errors.map((error) => Math.max(error, floor));
}

const SAMPLED_VALUES = 256;

/** Dumps are often widened before they are saved, and mixed precision leaves some steps in f32. */
function inferPrecision(steps: TracedStep[], trace: Trace, dump: Map<string, Values>): TracePrecision {
  const sampleOf = (values: Values) => values.read().slice(-SAMPLED_VALUES);
  const fits = (values: Float32Array, format: FloatFormat) =>
    values.some((value) => value !== 0 && Number.isFinite(value)) &&
    values.every((value) => Object.is(roundToFormat(value, format), value) || value === 0);
  // Stored weights, such as an embedding's, may be narrow in any port.
  const computed = steps.filter(({ name }) => !fits(sampleOf(trace.tensors.get(name)!), F16));
  const samples = computed.map(({ name }) => sampleOf(dump.get(name)!));
  const isCommon = (format: FloatFormat) =>
    samples.filter((values) => fits(values, format)).length > samples.length / 4;
  return isCommon(BF16) ? 'bf16' : isCommon(F16) ? 'f16' : 'f32';
}

function checkIds({ ids }: Trace, dump: Map<string, Values>): void {
  const dumped = dump.get(IDS)?.read();
  if (!dumped || dumped.join() === ids.join()) return;
  const at = ids.findIndex((id, i) => id !== dumped[i]);
  const difference =
    at < 0 || at >= dumped.length
      ? `it has ${dumped.length}, not ${ids.length}`
      : `token ${at} is ${dumped[at]}, not ${ids[at]}`;
  throw new RangeError(`the dump is of other tokens than the trace: ${difference}. Feed the port the trace's "ids"`);
}

/** One step of the dump beside the same tokens of the trace. */
interface Pairing {
  got: Float32Array;
  want: Float32Array;
  width: number;
  firstToken: number;
  /** For each token. */
  errors: number[];
  error: number;
  isInterleaved?: boolean;
}

function pair(step: TracedStep, traced: Values, dumped: Values, isInterleaved?: boolean): Pairing {
  const [all, [tokens, width]] = [traced.read(), traced.shape!];
  const candidates = candidatesFor(
    step,
    [tokens, width],
    { values: dumped.read(), shape: dumped.shape },
    isInterleaved,
  );
  const pairings = candidates.map(({ values: got, isInterleaved }) => {
    const want = all.subarray(-got.length);
    const rowOf = (values: Float32Array, row: number) => values.subarray(row * width, (row + 1) * width);
    const errors = Array.from({ length: got.length / width }, (_, row) =>
      relativeError(rowOf(got, row), rowOf(want, row)),
    );
    return { got, want, width, firstToken: tokens - errors.length, errors, error: Math.max(...errors), isInterleaved };
  });
  return pairings.reduce((best, other) => (other.error < best.error / 2 ? other : best));
}

/** An error as a share of what is allowed. One that cannot be told is over it. */
function shareOf(error: number, allowed: number): number {
  const share = error === 0 ? 0 : error / allowed;
  return Number.isNaN(share) ? Infinity : share;
}

/** `allowed` is for each of the pairing's tokens, and `row` is the one that is worst by it. */
function describeDeparture(
  { headDim }: TracedStep,
  pairing: Pairing,
  allowed: number[],
  row: number,
): Pick<Departure, 'tokens' | 'worst'> {
  const { got, want, width, firstToken, errors } = pairing;
  const [gotRow, wantRow] = [got, want].map((values) => values.subarray(row * width, (row + 1) * width));
  const distances = gotRow.map((value, i) => (Number.isFinite(value) ? Math.abs(value - wantRow[i]) : Infinity));
  const column = distances.indexOf(distances.reduce((a, b) => Math.max(a, b)));
  // A head departs if it alone is off by more than the whole token may be.
  const departs = (head: number) =>
    relativeError(
      gotRow.map((value, i) => (Math.floor(i / headDim!) === head ? value : wantRow[i])),
      wantRow,
    ) > allowed[row];
  const heads = headDim ? Array.from({ length: width / headDim }, (_, head) => head).filter(departs) : undefined;
  return {
    tokens: errors.flatMap((error, i) => (shareOf(error, allowed[i]) > 1 ? firstToken + i : [])),
    worst: { token: firstToken + row, column, got: gotRow[column], expected: wantRow[column], heads },
  };
}

/** Finds the first step at which a port's dump departs from a trace by more than its precision explains. */
export function compareTrace(traceFile: FileBytes, dumped: Dump, options: CompareTraceOptions = {}): TraceReport {
  const {
    precision: chosen,
    margin = DEFAULT_MARGIN,
    ignore = [],
  } = checkOptions(options, ['precision', 'margin', 'ignore']);
  if (chosen !== undefined) checkChoice('precision', chosen, TRACE_PRECISIONS);
  checkPositive('margin', margin);
  if (!Array.isArray(ignore)) throw wrongType('ignore', 'a list of names', ignore);
  const [trace, dump] = [readTrace(traceFile), readDump(dumped, chosen === 'bf16' ? BF16 : F16)];
  for (const name of ignore as string[]) dump.delete(name);
  const shared = trace.steps.filter(({ name }) => dump.has(name));
  const unknownNames = [...dump.keys()].filter((name) => !trace.tensors.has(name));
  if (shared.length === 0) {
    const some = (names: string[]) => names.slice(0, 3).join(', ') || 'nothing';
    throw new RangeError(
      `the dump names no step: it has ${some(unknownNames)}, and the trace ${some(trace.steps.map(({ name }) => name))} and so on`,
    );
  }
  checkIds(trace, dump);
  const precision = chosen ?? inferPrecision(shared, trace, dump);

  const steps: StepResult[] = [];
  let first: Departure | undefined;
  let isInterleaved: boolean | undefined;
  let lastTokenSteps = 0;
  for (const [i, step] of shared.entries()) {
    const pairing = pair(step, trace.tensors.get(step.name)!, dump.get(step.name)!, isInterleaved);
    const allowed = roundingErrors(step, precision)
      .slice(pairing.firstToken)
      .map((error) => Math.min(margin * error, MOST_ALLOWED));
    const shares = pairing.errors.map((error, token) => shareOf(error, allowed[token]));
    const row = shares.indexOf(Math.max(...shares));
    steps.push({ name: step.name, error: pairing.errors[row], allowed: allowed[row], ok: shares[row] <= 1 });
    if (pairing.firstToken > 0) lastTokenSteps++;
    if (steps[i].ok) isInterleaved ??= pairing.isInterleaved;
    if (steps[i].ok || first) continue;
    const between = trace.steps.slice(trace.steps.indexOf(shared[i - 1]) + 1, trace.steps.indexOf(step));
    first = {
      ...steps[i],
      ...describeDeparture(step, pairing, allowed, row),
      after: shared[i - 1]?.name,
      skipped: between.map(({ name }) => name),
    };
  }
  const missingSteps = trace.steps.length - shared.length;
  const queryOrder = isInterleaved === undefined ? undefined : isInterleaved ? 'llama.cpp' : 'transformers';
  return new TraceReport({
    precision,
    tokens: trace.ids.length,
    first,
    steps,
    missingSteps,
    lastTokenSteps,
    unknownNames,
    queryOrder,
  });
}
