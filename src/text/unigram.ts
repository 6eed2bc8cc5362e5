import type { Json } from '../sources/sniff.js';
import type { WordModel } from './library.js';

/** An unknown character scores this much below the worst token. */
const UNKNOWN_PENALTY = 10;

/**
 * The cut of a word whose tokens' scores add up highest. This looks tokens up in a map: the library's Unigram first
 * builds a trie, which for 250,000 tokens takes seconds and hundreds of megabytes, and matches special tokens too.
 */
export function unigramModel({ vocab, unk_id }: Json, specialTokens: ReadonlySet<string>): WordModel {
  const entries = vocab as [token: string, score: number][];
  const unknown = unk_id as number;
  const [tokens, scores] = [entries.map(([token]) => token), entries.map(([, score]) => score)];
  const ids = new Map<string, number>();
  tokens.forEach((token, id) => specialTokens.has(token) || ids.set(token, id));
  const longest = tokens.reduce((most, { length }) => Math.max(most, length), 0);
  const unknownScore = scores.reduce((least, score) => Math.min(least, score)) - UNKNOWN_PENALTY;

  function cut(word: string): string[] {
    // For each end, the best cut of the word up to there: its score, and its last token with that token's start.
    const best = [{ score: 0, start: 0, id: unknown }];
    const offer = (start: number, end: number, id: number, score: number) => {
      if (!(best[end]?.score >= score)) best[end] = { score, start, id };
    };
    for (let start = 0, next; start < word.length; start = next) {
      next = start + (word.codePointAt(start)! > 0xffff ? 2 : 1);
      for (let end = next; end <= Math.min(start + longest, word.length); end++) {
        const id = ids.get(word.slice(start, end));
        if (id !== undefined) offer(start, end, id, best[start].score + scores[id]);
      }
      if (!ids.has(word.slice(start, next))) offer(start, next, unknown, best[start].score + unknownScore);
    }
    const taken: number[] = [];
    for (let end = word.length; end > 0; end = best[end].start) {
      // A run of unknown characters is one token.
      if (best[end].id !== unknown || taken.at(-1) !== unknown) taken.push(best[end].id);
    }
    return taken.reverse().map((id) => tokens[id]);
  }
  return Object.assign((words: string[]) => words.flatMap(cut), {
    tokens_to_ids: ids,
    vocab: tokens,
    unk_token_id: unknown,
  });
}
