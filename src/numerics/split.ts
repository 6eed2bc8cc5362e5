import { checkInteger, checkOptions } from '../common/arguments.js';

/** F features become min(max(F // target, 1), maxPieces) pieces of one size. */
export interface AxisSplit {
  target: number;
  maxPieces: number;
}

/** Pieces of the in axis give partial results that are summed; those of the out axis are joined. */
export interface Split {
  in?: AxisSplit;
  out?: AxisSplit;
}

const SUGGESTIONS = 6;

export function countPieces(name: string, features: number, split: AxisSplit | undefined): number {
  if (split === undefined) return 1;
  const { target, maxPieces } = checkOptions(split, ['target', 'maxPieces'], name);
  const most = Math.floor(features / checkInteger(`${name}.target`, target, 1));
  const pieces = Math.min(Math.max(most, 1), checkInteger(`${name}.maxPieces`, maxPieces, 1));
  if (features % pieces === 0) return pieces;
  const targets = Array.from({ length: Math.min(maxPieces, features) }, (_, i) => features / (i + 1)).filter(
    Number.isInteger,
  );
  const nearest = targets.sort((a, b) => Math.abs(a - target) - Math.abs(b - target)).slice(0, SUGGESTIONS);
  throw new RangeError(
    `${name}: ${features} features do not split into ${pieces} equal pieces; a target of ${nearest.sort((a, b) => a - b).join(', ')} would work`,
  );
}
