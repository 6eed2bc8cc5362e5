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
    const best = new Float64Array(word.length + 1).fill(-Infinity, 1);
    const [starts, lastIds] = [new Int32Array(best.length), new Int32Array(best.length).fill(-1)];
    const offer = (start: number, end: number, id: number, score: number) => {
      if (lastIds[end] >= 0 && best[end] >= score) return;
      best[end] = score;
      starts[end] = start;
      lastIds[end] = id;
    };
    for (let start = 0, next; start < word.length; start = next) {
      next = start + (word.codePointAt(start)! > 0xffff ? 2 : 1);
      for (let end = next; end <= Math.min(start + longest, word.length); end++) {
        const id = ids.get(word.slice(start, end));
        if (id !== undefined) offer(start, end, id, best[start] + scores[id]);
      }
      if (!ids.has(word.slice(start, next))) offer(start, next, unknown, best[start] + unknownScore);
    }
    const taken: number[] = [];
    for (let end = word.length; end > 0; end = starts[end]) {
      // A run of unknown characters is one token.
      if (lastIds[end] !== unknown || taken.at(-1) !== unknown) taken.push(lastIds[end]);
    }
    return taken.reverse().map((id) => tokens[id]);
  }
  return Object.assign((words: string[]) => words.flatMap(cut), {
    tokens_to_ids: ids,
    vocab: tokens,
    unk_token_id: unknown,
  });
}
