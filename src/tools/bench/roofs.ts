// Which of a device's limits is over each case.
import { activationsOf } from './baseline.js';
import type { Limits } from './limits.js';
import type { BenchRow, Device } from './report.js';

/** The instructions that an inner loop may multiply with. */
export const ISSUES = {
  byte16: 'byte dot products with 16-bit sums',
  byte32: 'byte dot products with 32-bit sums',
  narrowDot: 'the quickest dot products',
  short: '16-bit multiply-adds',
  wideDot: '16-bit dot products',
  float: 'floats',
} as const;

export type Roofs = Required<Limits>;

export const intensityOf = ({ logicalOps, bytes }: BenchRow): number => logicalOps / bytes;

export function issueOf(row: BenchRow): keyof typeof ISSUES {
  // The magnitudes form has as many multiplies, and as many instructions, for each product as the wide one.
  if (row.dot) return row.dot === 'wide' || row.dot === 'magnitudes' ? 'wideDot' : row.dot;
  const activations = activationsOf(row) ?? 'f32';
  if (activations === 'f32') return 'float';
  // The rule of the first release.
  return activations === 'int8-block' && /int[24]\//.test(row.shape) ? 'narrowDot' : 'wideDot';
}

/** Limits are measured on one thread. Each core has its own arithmetic and cache, but all share the memory. */
export function roofsOf(limits: Limits, { threads, cores = threads }: Device): Roofs {
  const scaled = Object.entries(limits).map(([name, rate]: [string, number]) => [
    name,
    name === 'memory' ? rate : Math.min(threads, cores) * rate,
  ]);
  return Object.fromEntries(scaled) as Roofs;
}
