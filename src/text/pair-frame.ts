// The tokens that go around two texts that a model reads together, such as a query and a passage.
import type { Json } from '../sources/sniff.js';

/** In order: a token's id or one of the texts, each with the type of its tokens. */
export type PairFrame = { part: number | 'first' | 'second'; type: number }[];

const ofType = (type: number, ...parts: PairFrame[number]['part'][]): PairFrame =>
  parts.map((part) => ({ part, type }));

export const PLAIN_PAIR: PairFrame = [...ofType(0, 'first'), ...ofType(1, 'second')];

/** By the post-processor that makes them, from the tokens that open and end a text. */
export const PAIR_STYLES = {
  BertProcessing: (open: number, end: number) => [...ofType(0, open, 'first', end), ...ofType(1, 'second', end)],
  RobertaProcessing: (open: number, end: number) => ofType(0, open, 'first', end, end, 'second', end),
};

interface Template {
  pair?: Partial<Record<'Sequence' | 'SpecialToken', { id: string; type_id: number }>>[];
  special_tokens?: Record<string, { ids: number[] }>;
}

/** From the post-processor of tokenizer.json. Undefined for one that adds no tokens. */
export function pairFrameOf(step: Json | null | undefined): PairFrame | undefined {
  if (step?.type === 'Sequence') return (step.processors as Json[]).map(pairFrameOf).find(Boolean);
  if (step?.type === 'BertProcessing' || step?.type === 'RobertaProcessing') {
    return PAIR_STYLES[step.type]((step.cls as number[])[1], (step.sep as number[])[1]);
  }
  const { pair, special_tokens: tokens } = (step ?? {}) as Template;
  return pair?.flatMap(({ Sequence: text, SpecialToken: token }) =>
    text
      ? ofType(text.type_id, text.id === 'A' ? 'first' : 'second')
      : ofType(token!.type_id, ...(tokens?.[token!.id]?.ids ?? [])),
  );
}
