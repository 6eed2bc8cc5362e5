// Runs a sample call, whose arguments are plain data, on nibblekit's own kernels.
import type { Kernels, Operation } from '../../core/index.js';
import type { Keep, Shape } from '../../oracle/cases/cases.js';
import { casesOf } from '../../reference/operations.js';
import type { Weights } from '../../oracle/weights/read.js';

export interface Sample {
  op: Operation;
  shape: Shape;
  args: unknown[];
}

/** The arguments with weights packed, and with any other handles made. */
export function withHandles(nk: Kernels, { op, shape, args }: Sample, keep: Keep): unknown[] {
  const cases = casesOf(op);
  const given = cases.withHandles?.(nk, args, shape, keep) ?? args;
  return given.map((value, at) => (at === cases.matrix ? keep(nk.pack(value as Weights)) : value));
}

export function withOut(op: Operation, args: unknown[], out: unknown): unknown[] {
  const takesOptions = casesOf(op).parameters.includes('options');
  return takesOptions ? args.with(-1, { ...(args.at(-1) as object), out }) : [...args, { out }];
}

export const methodOf = (nk: Kernels, op: Operation) =>
  (nk as unknown as Record<Operation, (...args: unknown[]) => unknown>)[op];

/** A result as plain data. A handle is read, and then freed. */
export function contentsOf(nk: Kernels, op: Operation, result: unknown): unknown {
  const contents = casesOf(op).contents?.(nk, result) ?? result;
  (result as { dispose?(): void }).dispose?.();
  return contents;
}
