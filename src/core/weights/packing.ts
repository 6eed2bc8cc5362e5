// The commands of assembly/weights/pack.ts.
import { Kernel, type PackingRecord, packingRecord, PANEL } from '../../generated/kernels.js';
import type { Runtime } from '../runtime/runtime.js';

/** Packing a byte takes about as long as this many multiply-adds. */
export const PACKING_COST = 4;

export function packPanels(
  runtime: Runtime,
  kernel: 'interleave' | 'spreadHalves' | 'spreadZeroPoints' | 'splitZeroPoints',
  job: PackingRecord,
): void {
  // Splitting works in place.
  const work = kernel === 'splitZeroPoints' ? 0 : PACKING_COST * PANEL * job.rowBytes;
  runtime.share(Kernel[kernel], packingRecord(job), Math.ceil(job.rows / PANEL), work);
}
