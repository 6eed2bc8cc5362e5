import type { Json } from '../sources/sniff.js';
import { Bpe, type WordModel } from './library.js';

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
  return model;
}
