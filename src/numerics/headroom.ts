import { LARGEST_HALF } from './half.js';
import type { Peak } from './watch.js';

export interface Headroom {
  /** Absent for the embedding, the final norm and the logits. */
  layer?: number;
  /** The largest magnitude of any result there in the float model, and the operation that gave it. */
  largest: number;
  operation: string;
  /** 65504 / largest. Below 1, a half overflows. */
  headroom: number;
  /** The largest value of the residual stream. From 256 on, its square overflows a half in the next norm. */
  largestResidual: number;
}

export function headroomOf(peaks: readonly Peak[]): Headroom[] {
  const layers = [...new Set(peaks.map(({ layer }) => layer))];
  return layers
    .sort((a, b) => a! - b!)
    .map((layer) => {
      const here = peaks.filter((peak) => peak.layer === layer);
      const { largest, operation } = here.reduce((a, b) => (b.largest > a.largest ? b : a));
      const residual = here.find((peak) => peak.operation === (layer === undefined ? 'embedding' : 'residual'))!;
      return { layer, largest, operation, headroom: LARGEST_HALF / largest, largestResidual: residual.largest };
    });
}
