// The library's normalizers, but for those in which it differs from the Rust one that models were trained with.
import type { Json } from '../sources/sniff.js';
import { Charsmap } from './charsmap.js';
import { pipelineOf } from './library.js';

export type Normalizer = (text: string) => string;

const CHINESE =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** JavaScript would write the last sigma of a word as ς. */
const lowercase: Normalizer = (text) => text.replaceAll('Σ', 'σ').toLowerCase();

/** The library overlooks the Chinese characters past U+FFFF. */
const bert =
  (step: Json): Normalizer =>
  (text) => {
    if (step.clean_text)
      text = text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\p{Cs}\ufffd]/gu, '').replace(/[^\S ]/g, ' ');
    if (step.handle_chinese_chars) text = text.replace(CHINESE, ' $& ');
    if (step.strip_accents ?? step.lowercase) text = text.normalize('NFD').replace(/\p{Mn}/gu, '');
    return step.lowercase ? lowercase(text) : text;
  };

/** The table is base64 in tokenizer.json, and bytes in a GGUF file. */
function precompiled(table: string | Uint8Array | null | undefined): Normalizer {
  if (!table) return (text) => text;
  const isJson = typeof table === 'string';
  const map = new Charsmap(isJson ? Uint8Array.from(atob(table), (byte) => byte.charCodeAt(0)) : table);
  return (text) => (isJson ? map.replaceClusters(text) : map.replaceLongest(text));
}

export function buildNormalizer(step: Json | null | undefined): Normalizer {
  if (!step) return (text) => text;
  switch (step.type) {
    case 'Sequence': {
      const steps = (step.normalizers as Json[]).map(buildNormalizer);
      return (text) => steps.reduce((result, normalize) => normalize(result), text);
    }
    case 'Lowercase':
      return lowercase;
    case 'BertNormalizer':
      return bert(step);
    case 'Precompiled':
      return precompiled(step.precompiled_charsmap as string);
    default:
      return pipelineOf({ normalizer: step }).normalizer!;
  }
}
