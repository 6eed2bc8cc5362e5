// The settings of the next run. Whatever is wrong is named by its field.
import { ACTIVATIONS, type Choices, OPERATIONS, WEIGHT_TYPES } from '../../tools/bench/choices.js';
import { parseSizes } from '../../tools/bench/size-list.js';
import { checkBlockSize } from '../../encodings/block-quantized.js';
import type { KernelOptions, Simd } from '../../core/index.js';
import { element, fieldOf, find } from '../dom.js';
import { keepForm } from '../kept-form.js';

const MOST_THREADS = 256;
const WIDTHS = { int2: 2, int4: 4, int8: 8, F32: 32 } as const;

export const form = find<HTMLFormElement>('form');

function addBoxes(name: string, values: readonly string[], checked: readonly string[]): void {
  const box = (value: string) => element('input', { type: 'checkbox', name, value, checked: checked.includes(value) });
  find(`#${name}`).append(...values.map((value) => element('label', {}, box(value), value)));
}

addBoxes('operations', OPERATIONS, ['matmul', 'attention', 'rmsNorm']);
addBoxes('weights', [...Object.keys(WIDTHS), ...WEIGHT_TYPES], ['Q4_0', 'Q4_K', 'Q8_0']);
addBoxes('activations', ACTIVATIONS, ACTIVATIONS);
keepForm(form, 'nibblekit-bench-form');

form.oninput = () => form.querySelectorAll('[aria-invalid]').forEach((field) => (field.ariaInvalid = null));

function read<Value>(name: string, parse: () => Value): Value {
  try {
    return parse();
  } catch (cause) {
    const field = find(`[name=${name}]`);
    const title = field.closest('fieldset, .fields label')!.firstChild!.textContent!.trim();
    field.ariaInvalid = 'true';
    field.focus();
    throw new Error(`${title}: ${(cause as Error).message}`, { cause });
  }
}

const ticked = <Value extends string>(name: string) =>
  read(name, () => {
    const values = new FormData(form).getAll(name) as Value[];
    if (values.length === 0) throw new RangeError('tick at least one');
    return values;
  });

const sizes = (name: string, check?: (size: number) => void) =>
  read(name, () => {
    const values = parseSizes(fieldOf(form, name), name === 'n' || name === 'k');
    values.forEach((size) => check?.(size));
    return values.length > 0 ? values : undefined;
  });

export function readChoices(): Choices {
  const weights = ticked('weights');
  return {
    op: ticked('operations'),
    bits: Object.entries(WIDTHS).flatMap(([name, bits]) => (weights.includes(name) ? [bits] : [])),
    type: WEIGHT_TYPES.filter((type) => weights.includes(type)),
    activations: ticked('activations'),
    m: sizes('m'),
    n: sizes('n'),
    k: sizes('k'),
    blockSize: sizes('blockSize', (size) => checkBlockSize('each', size)),
  };
}

export function readKernelOptions(): KernelOptions {
  const threads = read('threads', () => {
    const text = fieldOf(form, 'threads').trim();
    if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_THREADS) return Number(text);
    throw new RangeError(`"${text}" is not a whole number from 1 to ${MOST_THREADS}`);
  });
  return { simd: fieldOf(form, 'simd') as Simd, threads };
}
