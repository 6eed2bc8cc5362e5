import type { Input } from './input.js';

/** Texts are packed up to this many tokens: enough to keep the threads busy, and few enough to stay in the cache. */
export const BATCH_TOKENS = 256;

export type NumberedInput = Input & { index: number };

/** Packs texts in their order. Only texts of one kind share a batch, and a text longer than a batch is alone. */
export function* batchesOf(inputs: readonly Input[], kindOf: (input: Input) => string): Generator<NumberedInput[]> {
  const open = new Map<string, { inputs: NumberedInput[]; tokens: number }>();
  for (let index = 0; index < inputs.length; index++) {
    const input = { ...inputs[index], index };
    const [kind, size] = [kindOf(input), Math.max(input.ids.length, 1)];
    let batch = open.get(kind);
    if (!batch || batch.tokens + size > BATCH_TOKENS) {
      if (batch) yield batch.inputs;
      open.set(kind, (batch = { inputs: [], tokens: 0 }));
    }
    batch.inputs.push(input);
    batch.tokens += size;
  }
  for (const batch of open.values()) yield batch.inputs;
}
