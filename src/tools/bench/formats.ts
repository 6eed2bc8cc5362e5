// Which of the chosen weight formats each operation is timed on.
import type { Operation } from '../../core/index.js';
import type { Choices, WeightType } from './choices.js';
import { type BenchSize, type Size, WORKLOADS } from './workloads.js';

export type WeightFormat = Pick<BenchSize, 'bits' | 'blockSize' | 'type'>;

/** For an operation that takes only GGUF's types, where only widths are chosen. */
const TYPE_FOR_BITS = { 2: 'Q2_K', 4: 'Q4_0', 8: 'Q8_0', 32: 'Q8_0' } as const;

export const describeFormat = ({ type, bits, blockSize }: WeightFormat): string =>
  type ?? (bits === 32 ? 'dense' : `int${bits}/${blockSize}`);

const ofType = (type: WeightType): WeightFormat => ({ type, bits: 4, blockSize: 32 });

function chosenFormats(
  { bits = [], blockSize = [32], type = [] }: Choices,
  defaultBits: Size['bits'][],
): WeightFormat[] {
  const widths = bits.length + type.length > 0 ? bits : defaultBits;
  return [...widths.flatMap((bits) => blockSize.map((blockSize) => ({ bits, blockSize }))), ...type.map(ofType)];
}

export function weightFormatsOf(op: Operation, choices: Choices, defaultBits: Size['bits'][] = [4]): WeightFormat[] {
  const { uses, types } = WORKLOADS[op];
  if (!uses.includes('bits')) return chosenFormats({ blockSize: choices.blockSize }, [4]);
  const chosen = chosenFormats(choices, defaultBits);
  if (op === 'quantizeBlocks') return chosen.filter(({ type, bits }) => !type && bits !== 32);
  if (!types) return chosen;
  const asked = choices.type?.length ? choices.type : chosen.map(({ bits }) => TYPE_FOR_BITS[bits]);
  return asked.filter((type) => types.includes(type)).map(ofType);
}

/** Says which of the chosen formats an operation is not timed on. */
export function formatNotes(choices: Choices, operations: readonly Operation[]): string[] {
  const chosen = new Set(chosenFormats(choices, []).map(describeFormat));
  return operations.flatMap((op) => {
    const timed = new Set(weightFormatsOf(op, choices).map(describeFormat));
    const untimed = [...chosen].filter((name) => !timed.has(name));
    if (untimed.length === 0 || !WORKLOADS[op].uses.includes('bits')) return [];
    const outcome = timed.size > 0 ? `timed on ${[...timed].join(', ')}` : 'left out';
    return [`${op} does not take ${untimed.join(', ')}, so it is ${outcome}`];
  });
}
