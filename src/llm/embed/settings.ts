// How a model turns its tokens into one vector: from a folder as sentence-transformers reads it, and from GGUF as llama.cpp does.
import { describe } from '../../common/arguments.js';
import type { Design } from '../config.js';
import type { Folder } from '../../sources/byte-source.js';
import { type Json, readOptionalJson } from '../../sources/sniff.js';
import { Fields, MAX_CONTEXT, UnsupportedError } from '../load/fields.js';
import type { Pooling } from './pooling.js';

export interface Settings {
  pooling: Pooling;
  normalize: boolean;
  /** The longest input, with the tokens that go around a text. */
  maxTokens: number;
  /** A model may be trained so that the start of its vector is enough. */
  dimensions: number;
  prompts: Record<string, string>;
  defaultPrefix: string;
  /** Whether a prefix's tokens count in the pooling. */
  poolsPrefix: boolean;
  lowercases: boolean;
  /** Whether a long text loses its start, and not its end. */
  truncatesStart: boolean;
}

const MODES: Record<string, Pooling | undefined> = { mean: 'mean', cls: 'cls', lasttoken: 'last', max: 'max' };
const GGUF_POOLINGS: (Pooling | undefined)[] = [undefined, 'mean', 'cls', 'last'];

const plainSettings = ({ isEncoder, maxContextLength, hiddenSize }: Design): Settings => ({
  pooling: isEncoder ? 'mean' : 'last',
  normalize: false,
  maxTokens: maxContextLength,
  dimensions: hiddenSize,
  prompts: {},
  defaultPrefix: '',
  poolsPrefix: true,
  lowercases: false,
  truncatesStart: false,
});

/** GGUF has no key for normalizing, and llama.cpp's tools do it by default. */
export function ggufSettings(metadata: Json, design: Design, pooling: Pooling | undefined): Settings {
  const type = Number(metadata[`${String(metadata['general.architecture'])}.pooling_type`] ?? 0);
  if (type >= GGUF_POOLINGS.length)
    throw new UnsupportedError(`pooling_type ${type} is that of a reranker, which is not supported`);
  const plain = plainSettings(design);
  return { ...plain, pooling: pooling ?? GGUF_POOLINGS[type] ?? plain.pooling, normalize: true };
}

/** Older files have a flag for each mode, as in pooling_mode_cls_token. */
function poolingOf(json: Json): Pooling {
  const flagged = Object.keys(json)
    .filter((key) => key.startsWith('pooling_mode_') && json[key])
    .map((key) => key.replace(/^pooling_mode_|_tokens?$/g, ''));
  const mode = [json.pooling_mode ?? flagged].flat().map(String).join(' and ') || 'mean';
  if (Object.hasOwn(MODES, mode)) return MODES[mode]!;
  throw new UnsupportedError(`the pooling ${describe(mode)} is not supported; choose another with the pooling option`);
}

/** The folder of each module, by its class. */
function modulePaths(modules: Json, label: string): Map<string, string> {
  if (!Array.isArray(modules)) throw new Error(`modules.json in ${label} must hold a list`);
  const paths = new Map<string, string>();
  for (const entry of modules as Json[]) {
    const fields = new Fields(entry ?? {}, `modules.json of ${label}`);
    const [kind, path] = [fields.name('type').split('.').at(-1)!, fields.name('path')];
    if (!['Transformer', 'Pooling', 'Normalize'].includes(kind) || (kind === 'Transformer' && path !== '')) {
      throw new UnsupportedError(
        `the sentence-transformers module ${describe(kind)} in ${describe(path)} is not supported`,
      );
    }
    // The list comes with the model, so it may name nothing outside the model's folder.
    if (!/^(\w[\w.-]*)?$/.test(path)) throw fields.wrong('path', 'the name of a folder beside it', path);
    paths.set(kind, path);
  }
  return paths;
}

export async function folderSettings(folder: Folder, design: Design, chosen: Pooling | undefined): Promise<Settings> {
  const read = async (name: string) =>
    new Fields((await readOptionalJson(folder, name)) ?? {}, `${name} of ${folder.label}`);
  const [modules, tokenizer] = await Promise.all([
    readOptionalJson(folder, 'modules.json'),
    read('tokenizer_config.json'),
  ]);
  const plain = plainSettings(design);
  // A tokenizer with no limit says 1e30.
  const maxTokens = Math.floor(Math.min(plain.maxTokens, tokenizer.positive('model_max_length', MAX_CONTEXT)));
  const bare = {
    ...plain,
    pooling: chosen ?? plain.pooling,
    maxTokens,
    truncatesStart: tokenizer.get('truncation_side') === 'left',
  };
  if (!modules) return bare;

  const paths = modulePaths(modules, folder.label);
  const poolingFile = `${paths.get('Pooling') || '1_Pooling'}/config.json`;
  const [pooling, encoder, model] = await Promise.all([
    readOptionalJson(folder, poolingFile),
    read('sentence_bert_config.json'),
    read('config_sentence_transformers.json'),
  ]);
  if (!pooling && !chosen)
    throw new Error(`${folder.label} lacks ${poolingFile}, which says how to pool; add it, or give the pooling option`);
  if (Object.hasOwn(encoder.get('modality_config') ?? {}, 'message')) {
    throw new UnsupportedError('modality_config puts texts through a chat template, which is not supported');
  }
  const prompts = Object.fromEntries(
    Object.entries(model.get('prompts') ?? {}).filter(
      (entry): entry is [string, string] => typeof entry[1] === 'string',
    ),
  );
  return {
    ...bare,
    pooling: chosen ?? poolingOf(pooling!),
    normalize: paths.has('Normalize'),
    maxTokens: Math.min(encoder.size('max_seq_length', maxTokens, MAX_CONTEXT), plain.maxTokens),
    dimensions: Math.min(model.size('truncate_dim', plain.dimensions), plain.dimensions),
    prompts,
    defaultPrefix: model.get('default_prompt_name') ? (prompts[model.name('default_prompt_name')] ?? '') : '',
    poolsPrefix: pooling?.include_prompt !== false,
    lowercases: encoder.get('do_lower_case') === true,
  };
}
