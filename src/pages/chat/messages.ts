// What the chat page and its worker say to each other.
import type { Bits, ProfileRow } from '../../core/index.js';
import type { LoadOptions, SessionStats } from '../../llm/index.js';
import type { Conversation } from './context.js';

export interface LoadRequest extends Pick<LoadOptions, 'contextLength' | 'cacheBits'> {
  kind: 'load';
  source: string | File[];
  bits?: Bits;
  threads: number;
}

/** The sampling options that the page has fields for. */
export interface Sampling {
  temperature: number;
  repetitionPenalty: number;
}

export interface ReplyRequest {
  kind: 'reply';
  conversation: Conversation;
  maxTokens: number;
  sampling: Sampling;
}

export type Request = LoadRequest | ReplyRequest | { kind: 'stop' };

/** The result of a load. */
export interface Description {
  summary: string;
  /** What did not go as asked, such as the count of threads. */
  notes: string[];
  contextLength: number;
  hasChatTemplate: boolean;
  sampling: Sampling;
}

/** The result of a reply. */
export interface Outcome {
  stats: SessionStats;
  /** Tokens that the cache still held from earlier turns. */
  reused: number;
  /** Tokens in the context now. */
  position: number;
  routes: ProfileRow[];
}

export type Update =
  | { kind: 'progress'; loaded: number; total: number }
  | { kind: 'note'; message: string }
  /** `dropped` counts the oldest turns that this reply was made without, and comes with its first text. */
  | { kind: 'text'; text: string; dropped: number };

export type Message = Update | { kind: 'done'; result: Description | Outcome } | { kind: 'failed'; message: string };
