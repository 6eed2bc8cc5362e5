import type { Json } from '../sources/sniff.js';
import { Bpe, type WordModel } from './library.js';
import { SPACE } from './vocabulary.js';

/** The lower the rank, the sooner two neighbours merge. Undefined if they never do. */
type Ranking = (left: string, right: string) => number | undefined;

/** A merge is "left right", or a pair where tokens may hold spaces. */
function byMerges(merges: (string | string[])[]): Ranking {
  const joint = Array.isArray(merges[0]) ? '\0' : ' ';
  const ranks = new Map<string, number>();
  merges.forEach((merge, rank) => ranks.set(Array.isArray(merge) ? merge.join(joint) : merge, rank));
  return (left, right) => ranks.get(left + joint + right);
}

/** SentencePiece joins the pair whose union scores best, and of equals the leftmost, which merges cannot express. */
function byScores(scores: number[], ids: Map<string, number>): Ranking {
  const ranks = new Map([...new Set(scores)].sort((a, b) => b - a).map((score, rank) => [score, rank]));
  return (left, right) => {
    const id = ids.get(left + right);
    return id === undefined ? undefined : ranks.get(scores[id]);
  };
}

/** The library takes hundreds of bytes for each character of a word, and slows down on a long one. */
const WINDOW = 1024;
/** The end of a window is merged again with the next, since what follows may change it. */
const OVERLAP = 128;

/**
 * `merge(word)`, a window at a time. Pieces are those of the whole word if and only if every two neighbours, merged by
 * themselves, give the same two again. That holds within a window, so it is checked at each seam.
 */
function mergeInWindows(word: string, merge: (text: string) => string[]): string[] {
  const pieces: string[] = [];
  let last = { window: '', merged: [] as string[] };
  for (let [start, size, furthest] = [0, WINDOW, 0]; start < word.length;) {
    const window = word.slice(start, start + size);
    // A run of one character has the same window over and over.
    if (window !== last.window) last = { window, merged: merge(window) };
    const [before, first] = [pieces.at(-1), last.merged[0]];
    const seam = before === undefined ? undefined : merge(before + first);
    const from = start;
    furthest = Math.max(furthest, start);
    if (!seam || (seam.length === 2 && seam[0] === before)) {
      const end = start + size >= word.length ? word.length : start + size - OVERLAP;
      for (const piece of last.merged) {
        if (start + piece.length > end) break;
        pieces.push(piece);
        start += piece.length;
      }
    } else {
      while (pieces.length > 0 && from - start < size) start -= pieces.pop()!.length;
    }
    // Windows grow until one gets further than any before.
    size = start > furthest ? WINDOW : 4 * size;
  }
  return pieces;
}

/** SentencePiece's BPE takes a whole text as one word. No token has a space after any but a few characters. */
function cutterAtSpaces(tokens: Iterable<string>): (word: string) => string[] {
  const joined = new Set<string>();
  for (const token of tokens) {
    for (let at = token.indexOf(SPACE, 1); at > 0; at = token.indexOf(SPACE, at + 1)) joined.add(token[at - 1]);
  }
  return (word) => {
    const parts: string[] = [];
    let start = 0;
    for (let at = word.indexOf(SPACE, 1); at > 0; at = word.indexOf(SPACE, at + 1)) {
      if (!joined.has(word[at - 1])) parts.push(word.slice(start, (start = at)));
    }
    parts.push(word.slice(start));
    return parts;
  };
}

/** The library's BPE with ranks of ours. No merge makes a special token, so that plain text cannot spell one. */
export function bpeModel({ merges = [], scores, ...config }: Json, specialTokens: ReadonlySet<string>): WordModel {
  const model = new Bpe({ ...config, merges: [] });
  // The model has copied the vocabulary, and would keep the original alive.
  Object.assign(model, { config: undefined });
  const rankOf = scores ? byScores(scores as number[], model.tokens_to_ids) : byMerges(merges as string[]);
  model.add_node = (queue, node) => {
    const rank = rankOf(node.token, node.next.token);
    if (rank === undefined || specialTokens.has(node.token + node.next.token)) return;
    node.score = rank + node.bias;
    queue.push(node);
  };
  const merge = model.bpe.bind(model);
  model.bpe = (word) => (word.length > WINDOW ? mergeInWindows(word, merge) : merge(word));
  if (model.tokens_to_ids.has(SPACE) && !config.ignore_merges)
    model.partsOf = cutterAtSpaces(model.tokens_to_ids.keys());
  return model;
}
