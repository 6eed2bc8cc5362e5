// Turns what a graph adds to attention's scores into the kernel's mask and bias.
import type { Step } from '../run/step.js';
import { isSameView, isSettled, reshaped, stridesOf, type Value } from '../run/value.js';
import { broadcast, sliced } from '../run/views.js';
import { arithmetic } from './elementwise.js';

/** Beside a key that nothing is added to, one with a term this low has a weight of exactly 0, whatever its score. */
export const HIDING_TERM = -1e30;

export interface Mask {
  /** Bytes where that says the same, since the kernel then skips hidden keys. Undefined if it adds nothing. */
  data: Uint8Array | Float32Array | undefined;
  /** Whether -Infinity hides every key from some query. */
  blinds: boolean;
}

/** By the storage of their first term. Every layer of a model asks for the same masks. */
const known = new WeakMap<object, { terms: Value[]; mask: Mask }[]>();
const MOST_KNOWN = 256;

function maskOf(step: Step, terms: Value[], keys: number): Mask {
  const sums = Float32Array.from(step.read(terms[0]));
  for (const term of terms.slice(1)) step.read(term).forEach((value, i) => (sums[i] += value));
  const bytes = new Uint8Array(sums.length);
  let [isPlain, hides, blinds] = [true, false, false];
  for (let start = 0; start < sums.length; start += keys) {
    let highest = -Infinity;
    for (let i = start; i < start + keys; i++) {
      highest = Math.max(highest, sums[i]);
      if (sums[i] === 0) bytes[i] = 1;
      else if (sums[i] <= HIDING_TERM) hides = true;
      else isPlain = false;
    }
    blinds ||= highest === -Infinity;
    isPlain &&= highest === 0 || highest === -Infinity;
  }
  return { data: isPlain ? (hides ? bytes : undefined) : sums, blinds };
}

function knownMask(step: Step, terms: Value[], keys: number): Mask {
  const list = known.get(terms[0].storage) ?? [];
  const found = list.find(
    (other) => other.terms.length === terms.length && terms.every((term, i) => isSameView(term, other.terms[i])),
  );
  if (found) return found.mask;
  const mask = maskOf(step, terms, keys);
  known.set(terms[0].storage, [
    { terms, mask },
    ...list.filter((other) => other.terms[0].dims[3] === keys).slice(0, MOST_KNOWN),
  ]);
  return mask;
}

/** For one row of a batch, whose terms broadcast to `dims`, which is [1, heads, queries, keys]. */
export function scoreTerms(step: Step, terms: Value[], dims: number[]) {
  const [masks, biases] = [[] as Value[], [] as Value[]];
  for (const term of terms) {
    const whole = broadcast(step, term, dims);
    const isSameForHeads = dims[1] === 1 || stridesOf(whole)?.[1] === 0;
    if (isSettled(term) && isSameForHeads) masks.push(sliced(step, whole, 1, 0, 1));
    else biases.push(term);
  }
  const { data, blinds = false } = masks.length > 0 ? knownMask(step, masks, dims[3]) : {};
  const sum = biases.length > 0 && biases.reduce((total, term) => arithmetic(step, 'add', total, term));
  const mask = data && (data instanceof Uint8Array ? step.upload(data) : step.upload(data));
  return { mask, bias: sum ? step.tensor(broadcast(step, sum, dims)) : undefined, blinds };
}

/** The part of a term that concerns one row of the batch. */
export function termOfRow(step: Step, term: Value, row: number): Value {
  const full = reshaped(term, [1, 1, 1, 1, ...term.dims].slice(-4));
  return full.dims[0] === 1 ? full : sliced(step, full, 0, row, 1);
}
