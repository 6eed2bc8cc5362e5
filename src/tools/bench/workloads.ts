// One call of each operation on seeded data, resident wherever the operation allows.
import { ggmlBlock, type Kernels, type Operation, type Tensor } from '../../core/index.js';
import type { Keep, Shape, Size } from '../../oracle/cases/cases.js';
import { CaseData } from '../../oracle/cases/data.js';
import { casesOf, KERNEL_OPERATIONS } from '../../reference/operations.js';
import type { WeightType } from './choices.js';
import { methodOf, type Sample, withHandles, withOut } from './sample-call.js';

export type { Size };

/** `type` takes the place of `bits` and `blockSize`. */
export type BenchSize = Size & { type?: WeightType };

interface Workload {
  /** The parts of a size that matter to it. */
  uses: readonly (keyof Size)[];
  /** Where it takes GGUF types and nothing else: which. */
  types?: readonly string[];
  prepare(nk: Kernels, size: BenchSize, keep: Keep): () => unknown;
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
    const handle = method(...args) as { dispose?(): void };
    if (!args.includes(handle)) handle.dispose?.();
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

function storedWeights(type: WeightType, rows: number, cols: number): object {
  const data = new BenchData();
  // A half's bits are also those of a bfloat16 of ordinary size, as long as it is not near 0.
  if (type === 'F16' || type === 'BF16') {
    return {
      rows,
      cols,
      type: type.toLowerCase(),
      data: data.halves(rows * cols, () => data.sign() * data.between(0.5, 2)),
    };
  }
  const { values, bytes } = ggmlBlock(type)!;
  // Bytes that begin 01110 make finite, normal scales wherever a type keeps them.
  const blocks = data.bytes(((rows * cols) / values) * bytes).map((byte) => 0x70 | (byte & 7));
  return { ggmlType: type, rows, cols, data: blocks };
}

function workloadOf(op: Operation): Workload {
  const { bench } = casesOf(op);
  return {
    uses: bench.uses,
    types: bench.types,
    prepare(nk, size, keep) {
      const sample = benchSample(op, bench.shape(size));
      if (bench.types) return residentCall(nk, sample, keep);
      const { type, n, k } = size;
      const args = sample.args.map((arg) => (type && 'rows' in Object(arg) ? storedWeights(type, n, k) : arg));
      return residentCall(nk, { ...sample, args }, keep);
    },
  };
}

export const WORKLOADS = Object.fromEntries(KERNEL_OPERATIONS.map((op) => [op, workloadOf(op)])) as Record<
  Operation,
  Workload
>;
