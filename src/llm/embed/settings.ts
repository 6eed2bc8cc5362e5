// How a model turns its tokens into one vector, and how llama.cpp reads that from a GGUF file.
import type { Json } from '../../sources/sniff.js';
import type { Design } from '../config.js';
import { UnsupportedError } from '../load/fields.js';
import type { Pooling } from './pooling.js';
import type { Stage } from './stages.js';

export interface Settings {
  /** Their vectors go one after another. */
  poolings: Pooling[];
  /** What follows the pooling, in order. */
  stages: Stage[];
  /** The longest input, with the tokens that go around a text. */
  maxTokens: number;
  prompts: Record<string, string>;
  defaultPrefix: string;
  /** Whether a prefix's tokens count in the pooling. */
  poolsPrefix: boolean;
  lowercases: boolean;
  /** Whether a long text loses its start, and not its end. By default its tokenizer decides. */
  truncatesStart?: boolean;
}

export const plainSettings = ({ maxContextLength }: Design, pooling: Pooling): Settings => ({
  poolings: [pooling],
  stages: [],
  maxTokens: maxContextLength,
  prompts: {},
  defaultPrefix: '',
  poolsPrefix: true,
  lowercases: false,
});

const GGUF_POOLINGS: (Pooling | undefined)[] = [undefined, 'mean', 'cls', 'last'];

/** GGUF has no key for normalizing, and llama.cpp's tools do it by default. */
export function ggufSettings(metadata: Json, design: Design, chosen: Pooling | undefined): Settings {
  const type = Number(metadata[`${String(metadata['general.architecture'])}.pooling_type`] ?? 0);
  if (type >= GGUF_POOLINGS.length) {
    throw new UnsupportedError(`pooling_type ${type} is that of a reranker, which loadReranker takes only as a folder`);
  }
  const pooling = chosen ?? GGUF_POOLINGS[type] ?? (design.isEncoder ? 'mean' : 'last');
  return { ...plainSettings(design, pooling), stages: [{ kind: 'normalize' }] };
}
