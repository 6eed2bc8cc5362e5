// RoPE as config.json spells it, read as transformers 5 reads it.
import type { RopeScaling } from '../../core/index.js';
import type { Design, Rope } from '../config.js';
import { type Fields, MAX_CONTEXT, UnsupportedError, unsupportedScaling } from './fields.js';

export const ropeTypeOf = (rope: Fields): unknown => rope.get('rope_type') ?? rope.get('type') ?? 'default';

function yarn(rope: Fields, originalLength: number, maxLength: number): RopeScaling {
  const factor = rope.positive('factor', maxLength / originalLength);
  const magnitude = (key: string) => 1 + 0.1 * rope.positive(key) * Math.log(factor);
  const hasMagnitudes = rope.get('mscale') && rope.get('mscale_all_dim') && factor > 1;
  const beta = (key: string) => (rope.get(key) ? rope.positive(key) : undefined);
  return {
    type: 'yarn',
    factor,
    originalLength,
    betaFast: beta('beta_fast'),
    betaSlow: beta('beta_slow'),
    attentionFactor:
      rope.optionalPositive('attention_factor') ??
      (hasMagnitudes ? magnitude('mscale') / magnitude('mscale_all_dim') : undefined),
    truncate: !rope.has('truncate') || Boolean(rope.get('truncate')),
  };
}

/** One set of divisors while a sequence fits the original length, and another once it does not. */
function longRope(
  rope: Fields,
  plain: Rope,
  originalLength: number,
  maxLength: number,
): Pick<Design, 'rope' | 'longRope'> {
  const factor = Math.max(rope.positive('factor', maxLength / originalLength), 1);
  const gain = rope.positive('attention_factor', Math.sqrt(1 + Math.log(factor) / Math.log(originalLength)));
  const dividedBy = (key: string): Rope => {
    const divisors = rope.list(key, plain.rotaryDim / 2, 'positive numbers', (value) => Number(value) > 0)?.map(Number);
    if (!divisors) throw rope.wrong(key, 'a list', undefined);
    return { ...plain, gain, scaling: { type: 'divisors', divisors } };
  };
  return { rope: dividedBy('short_factor'), longRope: { ...dividedBy('long_factor'), after: originalLength } };
}

/** `rope` is one set of parameters with its defaults filled in. `isPartial` says that a head may be rotated in part. */
export function readRope(
  rope: Fields,
  { headDim, maxContextLength }: Pick<Design, 'headDim' | 'maxContextLength'>,
  isPartial = false,
): Pick<Design, 'rope' | 'longRope'> {
  const type = ropeTypeOf(rope);
  // Other families ignore the share with plain RoPE, and fail on it with any scaling.
  const share = isPartial || type !== 'default' ? rope.positive('partial_rotary_factor', 1) : 1;
  if (share !== 1 && !isPartial) {
    throw new UnsupportedError(
      `partial_rotary_factor ${share} with RoPE scaling is not supported in this architecture`,
    );
  }
  const plain = { base: rope.positive('rope_theta'), rotaryDim: Math.floor(headDim * share), interleaved: false };
  const scaled = (scaling: RopeScaling | undefined) => ({ rope: { ...plain, scaling } });
  const originalLength = rope.size('original_max_position_embeddings', maxContextLength, MAX_CONTEXT);
  switch (type) {
    case 'default':
      return scaled(undefined);
    case 'linear':
      return scaled({ type, factor: rope.positive('factor') });
    case 'dynamic':
      return { rope: { ...plain, dynamic: { factor: rope.positive('factor'), after: maxContextLength } } };
    case 'llama3':
      return scaled({
        type,
        factor: rope.positive('factor'),
        originalLength,
        lowFreqFactor: rope.positive('low_freq_factor'),
        highFreqFactor: rope.positive('high_freq_factor'),
      });
    case 'yarn':
      return scaled(yarn(rope, originalLength, maxContextLength));
    case 'longrope':
      return longRope(rope, plain, originalLength, maxContextLength);
    default:
      throw unsupportedScaling(type);
  }
}
