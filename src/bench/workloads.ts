// One call of each operation on seeded data, resident wherever the operation allows.
import type { Kernels, Operation, Tensor } from '../index.js';
import type { Keep, Shape, Size } from '../reference/cases/cases.js';
import { CaseData } from '../reference/cases/data.js';
import { casesOf, KERNEL_OPERATIONS } from '../reference/operations.js';
import { methodOf, type Sample, withHandles, withOut } from './sample-call.js';

export type { Size };

interface Workload {
  /** The parts of a size that matter to it. */
  uses: readonly (keyof Size)[];
  prepare(nk: Kernels, size: Size, keep: Keep): () => unknown;
}

const PATTERN_LENGTH = 65521;

function repeated<Values extends Float32Array | Uint16Array | Uint8Array>(
  target: Values,
  make: (length: number) => Values,
): Values {
  const pattern = make(Math.min(target.length, PATTERN_LENGTH));
  for (let at = 0; at < target.length; at += pattern.length) target.set(pattern.subarray(0, target.length - at), at);
  return target;
}

/** Large arrays repeat a pattern of prime length, which is far quicker to make and takes a kernel no less time. */
class BenchData extends CaseData {
  constructor(seed = 1) {
    super(seed, 'f32');
  }

  override array(length: number, value: (i: number) => number): Float32Array {
    return repeated<Float32Array>(new Float32Array(length), (count) => super.array(count, value));
  }

  override halves(length: number, value: (i: number) => number): Uint16Array {
    return repeated<Uint16Array>(new Uint16Array(length), (count) => super.halves(count, value));
  }

  override bytes(length: number): Uint8Array<ArrayBuffer> {
    return repeated(new Uint8Array(length), (count) => super.bytes(count));
  }

  // No result is judged, so values may lie on a quantizer's ties.
  override snapSymmetric(): void {}
  override snapAsymmetric(): void {}
}

export const seededFloats = (length: number, seed = 1): Float32Array => new BenchData(seed).uniform(length);

/** `differences` says how the shape differs from the operation's simplest. */
export function benchSample(op: Operation, differences: Partial<Shape>): Sample {
  const cases = casesOf(op);
  const shape = { ...cases.simplest, ...differences };
  return { op, shape, args: cases.build(shape, new BenchData()) };
}

/** A copy in wasm memory of every array in `value`, but for those of weights, which their users hold outside it. */
function resident(nk: Kernels, value: unknown, halfType: 'f16' | 'bf16', keep: Keep): unknown {
  if (value instanceof Uint16Array) return keep(nk.tensor(value, { type: halfType }));
  if (ArrayBuffer.isView(value)) return keep(nk.tensor(value as Float32Array));
  if (!(value instanceof Object) || value.constructor !== Object || 'rows' in value) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, resident(nk, part, halfType, keep)]));
}

/** The arguments of a call that copies and allocates as little as the operation allows. */
export function residentArguments(nk: Kernels, sample: Sample, keep: Keep): unknown[] {
  const cases = casesOf(sample.op);
  const place = (value: unknown) => resident(nk, value, cases.halfType?.(sample.shape) ?? 'f16', keep);
  const args = withHandles(nk, sample, keep).map(place);
  return cases.takesOut === false ? args : withOut(sample.op, args, place(methodOf(nk, sample.op)(...args)));
}

export function residentCall(nk: Kernels, sample: Sample, keep: Keep): () => unknown {
  const [method, args] = [methodOf(nk, sample.op), residentArguments(nk, sample, keep)];
  if (!('contents' in casesOf(sample.op))) return () => method(...args);
  return () => {
    const handle = method(...args) as { dispose(): void };
    if (!args.includes(handle)) handle.dispose();
  };
}

/** On the given weights, and on `seededFloats` as activations. */
export function prepareMatmul(
  nk: Kernels,
  { m, k, activations }: Size,
  keep: Keep,
  weights: unknown,
  bias?: Float32Array,
): () => Tensor {
  const args = [seededFloats(m * k), weights, { activations, bias }];
  return residentCall(nk, { op: 'matmul', shape: {}, args }, keep) as () => Tensor;
}

function workloadOf(op: Operation): Workload {
  const { bench } = casesOf(op);
  return { uses: bench.uses, prepare: (nk, size, keep) => residentCall(nk, benchSample(op, bench.shape(size)), keep) };
}

export const WORKLOADS = Object.fromEntries(KERNEL_OPERATIONS.map((op) => [op, workloadOf(op)])) as Record<
  Operation,
  Workload
>;
