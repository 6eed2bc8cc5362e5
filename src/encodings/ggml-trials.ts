// The candidates that the search tries for a group: where among the levels its low end and its high end are put. On
// SmolLM2's matrices, ten times as many lower the weighted error by 1 to 2%, and by 4% at 8 bits.
import type { Encoding } from './ggml-encodings.js';

export type Trial = [lowPlace: number, highPlace: number];

/** The distance between the outermost of the uneven levels. */
const UNEVEN_SPACING = 23;

const steps = (count: number, first: number, step: number): number[] =>
  Array.from({ length: count }, (_, i) => first + i * step);

/** Plain rounding comes first, and none puts an end midway between two levels. The kernel tries four at a time. */
export function trialsOf({ levels: [lowest, highest], hasOffset, isUneven }: Encoding): Trial[] {
  if (hasOffset) {
    const beyond = [0, -0.4, 0.4, -0.8, 0.8, -1.2];
    return beyond.slice(0, 4).flatMap((low) => beyond.map((high): Trial => [-low, highest + high]));
  }
  // Zero stays at level 0, and the weight of the largest magnitude goes near one end of the levels or the other.
  const near = (end: number, beyond: number[]) =>
    beyond.map((distance): Trial => [0, end + Math.sign(end) * distance * (isUneven ? UNEVEN_SPACING : 1)]);
  if (isUneven)
    return [...near(lowest, [...steps(7, 0, -0.23), ...steps(4, 0.25, 0.25)]), ...near(highest, steps(5, -0.4, 0.3))];
  if (lowest === -highest) return near(highest, steps(24, 0, -0.33));
  // Even levels mirror each other but for the lowest, so the other end is worth trying only where it clips.
  return [...near(lowest, [...steps(14, 0, -0.22), ...steps(6, 0.25, 0.25)]), ...near(highest, steps(4, 0.6, 0.35))];
}
