// RoPE as a GGUF file spells it, read as llama.cpp reads it: some of it is in keys, and some in tensors.
import type { RopeScaling } from '../../core/index.js';
import type { ModelConfig, Rope } from '../config.js';
import { type Fields, MAX_CONTEXT, unsupportedScaling } from './fields.js';

/** The tensors that divide each frequency: for llama3 scaling, and for longrope in a short context and a long one. */
export const ROPE_DIVISORS = {
  always: 'rope_freqs.weight',
  short: 'rope_factors_short.weight',
  long: 'rope_factors_long.weight',
};

export type RopeDivisors = Partial<Record<keyof typeof ROPE_DIVISORS, Float32Array>>;

export const originalLengthOf = (model: Fields): number =>
  model.size('rope.scaling.original_context_length', model.size('context_length', 2048, MAX_CONTEXT), MAX_CONTEXT);

/** llama.cpp keeps YaRN's defaults for these architectures, whatever the keys named yarn_* say. */
export function readScaling(model: Fields): RopeScaling | undefined {
  const type = model.get('rope.scaling.type') ?? 'linear';
  if (type === 'none') return undefined;
  const factorKey = ['rope.scaling.factor', 'rope.scale_linear'].find((key) => model.has(key));
  const factor = factorKey && model.get(factorKey) ? model.positive(factorKey) : 1;
  if (type === 'yarn') return { type, factor, originalLength: originalLengthOf(model) };
  if (type !== 'linear' && type !== 'longrope') throw unsupportedScaling(type);
  return factor === 1 ? undefined : { type: 'linear', factor };
}

/** The model's RoPE with the divisors that its context calls for, on top of any linear scaling. */
export function dividedRope(config: ModelConfig, { always, short, long }: RopeDivisors, label: string): Rope {
  const { rope, contextLength, originalContextLength = Infinity } = config;
  const divisors = always ?? (contextLength > originalContextLength ? long : short);
  if (!divisors) return rope;
  if (!divisors.every((divisor) => divisor > 0 && divisor < Infinity)) {
    throw new Error(`${label} is damaged: its RoPE factors are not all positive numbers`);
  }
  const factor = rope.scaling?.type === 'linear' ? rope.scaling.factor : 1;
  return { ...rope, scaling: { type: 'divisors', divisors: divisors.map((divisor) => divisor * factor) } };
}
