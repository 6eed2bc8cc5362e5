// Says which rows and columns of a result are wrong, and which are right.
import type { Part } from './compare.js';
import { countOf } from '../oracle/expected.js';

/** By the number of a result's dimensions. */
const AXES = [['elements'], ['rows', 'columns'], ['tokens', 'heads', 'elements']];
const MOST_RUNS = 3;
const LONGEST_PERIOD = 1024;

const numbered = (isIn: (index: number) => boolean, size: number): number[] => [...Array(size).keys()].filter(isIn);

/** Ascending indices as runs, if they make only a few. */
function describeRuns(indices: number[]): string | undefined {
  const starts = indices.filter((index, i) => indices[i - 1] !== index - 1);
  const ends = indices.filter((index, i) => indices[i + 1] !== index + 1);
  if (starts.length > MOST_RUNS) return undefined;
  return starts.map((start, i) => (start === ends[i] ? start : `${start} to ${ends[i]}`)).join(', ');
}

function describeAxis(name: string, isWrong: Uint8Array): string {
  const size = isWrong.length;
  const [wrong, right] = [1, 0].map((flag) => numbered((index) => isWrong[index] === flag, size));
  if (right.length === 0) return `all ${name}`;
  const runs = describeRuns(wrong);
  if (runs) return `${name} ${runs} (${describeRuns(right) ?? 'the others'} ${right.length > 1 ? 'are' : 'is'} right)`;
  for (let period = 2; period <= Math.min(LONGEST_PERIOD, size / 3); period *= 2) {
    const remainders = [...new Set(wrong.map((index) => index % period))].sort((a, b) => a - b);
    const covered = (remainders.length * size) / period;
    const inPeriod = remainders.length < period && wrong.length > 0.8 * covered && describeRuns(remainders);
    if (inPeriod) return `${name} ${inPeriod} of every ${period}`;
  }
  return `${wrong.length} of the ${size} ${name}, between ${wrong[0]} and ${wrong.at(-1)}`;
}

/** Takes the flat indices of each result's wrong outputs. */
export const describePlaces = (wrong: Map<Part, number[]>): string =>
  [...wrong]
    .filter(([, indices]) => indices.length > 0)
    .map(
      ([
        {
          output,
          expected: { shape },
        },
        indices,
      ]) => {
        const axes = shape.map((size, axis) => {
          const [isWrong, stride] = [new Uint8Array(size), countOf(shape.slice(axis + 1))];
          for (const index of indices) isWrong[Math.floor(index / stride) % size] = 1;
          return describeAxis(AXES[shape.length - 1][axis], isWrong);
        });
        return `${output ? `${output}: ` : ''}${axes.join(', ')}`;
      },
    )
    .join('; ');
