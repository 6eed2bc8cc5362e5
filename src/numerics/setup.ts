// A variant, or some matrices of another file, worked out for each matrix of the float model.
import type { Activations, PackedMatrix } from '../core/index.js';
import type { WeightInfo } from '../llm/index.js';
import { fingerprint } from './fingerprint.js';
import { standInBytes } from './stand-in.js';
import { type HalfOptions, type MatrixPlan, planVariant, type Variant } from './variant.js';

/** A matrix of another model, in the place of the float one. */
export interface Borrowed {
  matrix: PackedMatrix;
  /** Where the two files order the rows differently: for each row of the float matrix, that of this one. */
  rowOrder?: Int32Array;
}

export interface Setup {
  /** By weight name. A matrix in neither stays as it is. */
  plans: Map<string, MatrixPlan>;
  borrowed: Map<string, Borrowed>;
  activations: Activations;
  half?: HalfOptions;
  /** Setups with one key give one result. */
  key: string;
}

export function setupOf(variant: Variant, matrices: readonly WeightInfo[]): Setup {
  const planned = planVariant(variant, matrices);
  const plans = new Map(matrices.flatMap(({ name }, i) => (planned[i] ? [[name, planned[i]] as const] : [])));
  const { activations = 'f32', half } = variant;
  return { plans, borrowed: new Map(), activations, half, key: fingerprint([[...plans], activations, half]) };
}

export const changedMatrices = ({ plans, borrowed, half }: Setup): string[] =>
  half ? ['embedding'] : [...plans.keys(), ...borrowed.keys()];

/** The bytes of all matrices. Tied embeddings that are treated alike count once. */
export function bytesOf({ plans, borrowed, half }: Setup, originals: ReadonlyMap<string, PackedMatrix>): number {
  const inHalves = half && { inPieces: 1, outPieces: 1, quantization: undefined, half: true };
  const counted = new Map<PackedMatrix, Set<string>>();
  let bytes = 0;
  for (const [name, original] of originals) {
    const matrix = borrowed.get(name)?.matrix ?? original;
    const plan = plans.get(name) ?? inHalves;
    const forms = counted.get(matrix) ?? new Set();
    const form = fingerprint([plan]);
    if (!forms.has(form)) bytes += plan ? standInBytes(matrix, plan) : matrix.byteLength;
    counted.set(matrix, forms.add(form));
  }
  return bytes;
}
