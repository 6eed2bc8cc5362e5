// Some steps of tokenizer.json mean less to the JavaScript library than to the Rust one that models were trained with.
// Each is rewritten here as steps on which the two agree.
import { describe } from '../common/arguments.js';
import type { Json } from '../sources/sniff.js';
import { inSequence, isolate, replace, replaceMatches, SPACE } from './vocabulary.js';
import { GPT2_WORDS } from './word-patterns.js';

const PUNCTUATION = '[\\p{P}!-/:-@\\[-`{-~]';
/** Oniguruma's \w has ² and ½, which Rust's own lacks. */
export const WORD_CHARACTERS = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200C\u200D`;

export const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

const keepMatches = (pattern: string): Json => ({ ...isolate(pattern), behavior: 'Removed', invert: true });

/** The library takes every behaviour but Removed for Isolated. */
function split(pattern: string, behavior: unknown, invert: unknown = false): Json {
  if (behavior === 'Isolated') return isolate(pattern);
  if (behavior === 'Removed') return { ...isolate(pattern), behavior, invert };
  if (!invert && behavior === 'Contiguous') return isolate(`(?:${pattern})+`);
  if (!invert && behavior === 'MergedWithPrevious') return isolate(`[\\s\\S]*?(?:${pattern})|[\\s\\S]+`);
  if (!invert && behavior === 'MergedWithNext') return isolate(`(?:${pattern})(?:(?!${pattern})[\\s\\S])*`);
  throw new Error(`the ${invert ? 'inverted ' : ''}split behavior ${describe(behavior)} is not supported`);
}

/** Older files have `add_prefix_space` in place of the scheme. */
const prependScheme = (step: Json): unknown =>
  step.add_prefix_space === false ? 'never' : (step.prepend_scheme ?? 'always');

export function correctedPreTokenizer(step: Json): Json {
  switch (step.type) {
    case 'Sequence':
      return inSequence(...(step.pretokenizers as Json[]).map(correctedPreTokenizer));
    case 'Split': {
      const pattern = step.pattern as { Regex?: string; String: string };
      return split(pattern.Regex ?? escapePattern(pattern.String), step.behavior, step.invert);
    }
    // The library's digits are only 0 to 9, its word characters only ASCII, and its white space includes U+FEFF.
    case 'Digits':
      return isolate(step.individual_digits ? '\\p{N}' : '\\p{N}+');
    case 'Whitespace':
      return keepMatches(`[${WORD_CHARACTERS}]+|[^${WORD_CHARACTERS}\\s]+`);
    case 'WhitespaceSplit':
      return keepMatches('\\S+');
    case 'Punctuation':
      return split(PUNCTUATION, step.behavior ?? 'Isolated');
    case 'ByteLevel': {
      const prefix = replaceMatches('\\A[^ ]', ' $&');
      const words = step.use_regex === false ? [] : [isolate(GPT2_WORDS)];
      return inSequence(...(step.add_prefix_space ? [prefix] : []), ...words, { type: 'ByteLevel', use_regex: false });
    }
    case 'Metaspace': {
      const spaces = { ...step, prepend_scheme: prependScheme(step) };
      const mark = escapePattern((step.replacement as string | undefined) ?? SPACE);
      return step.split === false ? spaces : inSequence(spaces, split(mark, 'MergedWithNext'));
    }
    default:
      return step;
  }
}

/** The library's Metaspace drops a first space even where none was added. */
export function correctedDecoder(step: Json): Json {
  if (step.type === 'Sequence') return { ...step, decoders: (step.decoders as Json[]).map(correctedDecoder) };
  return step.type === 'Metaspace' && prependScheme(step) === 'never' ? replace(step.replacement as string, ' ') : step;
}

/** Whether a step is of `type`, or is a sequence with such a step. */
export function hasStep(step: Json | null | undefined, type: string): boolean {
  const inner = (step?.pretokenizers ?? step?.decoders ?? []) as Json[];
  return step?.type === type || inner.some((part) => hasStep(part, type));
}
