// The configs of sentence-transformers' modules. Each key is obeyed, is known to change nothing, or is refused.
import { describe } from '../../common/arguments.js';
import type { Json } from '../../sources/sniff.js';
import { Fields, MAX_CONTEXT, UnsupportedError } from '../load/fields.js';
import type { Pooling } from './pooling.js';
import { type Activation, ACTIVATIONS, type Stage } from './stages.js';

/** An object in one of those files. `path` leads to it from the top. */
export class ModuleConfig extends Fields {
  constructor(
    values: Json,
    label: string,
    private readonly path = '',
  ) {
    super(values, label);
  }

  /** The objects under `keys`, as one in which the later have the say. */
  part(...keys: string[]): ModuleConfig {
    const parts = keys.map((key) => {
      const value = this.get(key) ?? {};
      if (typeof value !== 'object' || Array.isArray(value)) throw this.wrong(key, 'an object', value);
      return Object.entries(value);
    });
    const name = keys.findLast((key) => this.get(key)) ?? keys[0];
    return new ModuleConfig(Object.fromEntries(parts.flat()), this.label, `${this.path}${name}.`);
  }

  /** Refuses any other key that is set. */
  only(...known: string[]): this {
    const key = Object.keys(this.values).find((key) => !known.includes(key) && this.get(key) !== undefined);
    if (key) throw new UnsupportedError(`${this.path}${key} in ${this.label} is not supported`);
    return this;
  }

  /** The first choice is the default. */
  oneOf<Choice>(key: string, ...choices: Choice[]): Choice {
    const value = (this.get(key) ?? choices[0]) as Choice;
    if (choices.includes(value)) return value;
    throw new UnsupportedError(`${this.path}${key} ${describe(value)} in ${this.label} is not supported`);
  }

  optionalLength(key: string): number | undefined {
    // A tokenizer with no limit says 1e30.
    return this.get(key) === undefined ? undefined : Math.ceil(Math.min(this.positive(key), MAX_CONTEXT));
  }

  /** A class of torch.nn, by its full name. */
  activation(key: string): Activation | undefined {
    if (this.get(key) === undefined) return undefined;
    const name = /^torch\.nn\.(?:[\w.]+\.)?(\w+)$/.exec(this.name(key))?.[1] ?? '';
    return Object.hasOwn(ACTIVATIONS, name) ? (name as Activation) : this.oneOf<never>(key);
  }
}

/** What each output of a model is called by the modules that follow. */
const OUTPUT_NAMES = { last_hidden_state: 'token_embeddings', pooler_output: 'sentence_embedding', logits: 'scores' };

export interface TransformerConfig {
  output: keyof typeof OUTPUT_NAMES;
  maxTokens?: number;
  lowercases: boolean;
  truncatesStart?: boolean;
}

/** From sentence_bert_config.json. */
export function transformerConfig(config: ModuleConfig): TransformerConfig {
  config.only(
    ...['max_seq_length', 'do_lower_case', 'transformer_task', 'modality_config', 'module_output_name'],
    ...['model_args', 'model_kwargs', 'config_args', 'config_kwargs', 'tokenizer_args', 'processor_kwargs'],
    // The two lengths are for encode_query and encode_document, and not for encode.
    ...['processing_kwargs', 'unpad_inputs', 'backend', 'query_length', 'document_length'],
  );
  const loading = ['trust_remote_code', 'dtype', 'torch_dtype', 'attn_implementation', 'device_map', 'use_cache'];
  config.part('model_kwargs', 'model_args').only(...loading);
  config.part('config_kwargs', 'config_args').only(...loading);
  const tokenizer = config.part('processor_kwargs', 'tokenizer_args');
  tokenizer.only('trust_remote_code', 'use_fast', 'padding_side', 'model_max_length', 'truncation_side');
  const call = config.part('processing_kwargs').part('text', 'common');
  call.only('max_length', 'truncation', 'add_special_tokens', 'padding', 'pad_to_multiple_of', 'return_tensors');
  call.oneOf('add_special_tokens', true);
  const truncation = call.oneOf<unknown>('truncation', 'longest_first', true, 'do_not_truncate', false);
  const stated =
    call.optionalLength('max_length') ??
    tokenizer.optionalLength('model_max_length') ??
    config.optionalLength('max_seq_length');

  const modalities = config.part('modality_config');
  if (modalities.has('message')) {
    throw new UnsupportedError('modality_config puts texts through a chat template, which is not supported');
  }
  const text = modalities.part('text').only('method', 'method_output_name');
  text.oneOf('method', 'forward');
  const output =
    config.oneOf('transformer_task', 'feature-extraction', 'sequence-classification') === 'feature-extraction'
      ? text.oneOf('method_output_name', 'last_hidden_state' as const, 'pooler_output' as const)
      : text.oneOf('method_output_name', 'logits' as const);
  if (config.has('modality_config')) config.oneOf('module_output_name', OUTPUT_NAMES[output]);
  return {
    output,
    maxTokens: truncation === false || truncation === 'do_not_truncate' ? MAX_CONTEXT : stated,
    lowercases: Boolean(config.get('do_lower_case')),
    truncatesStart: tokenizer.get('truncation_side') ? tokenizer.get('truncation_side') === 'left' : undefined,
  };
}

/** Older files have a flag for each mode, and their vectors go in this order. */
const MODES: [name: string, flag: string, Pooling][] = [
  ['cls', 'pooling_mode_cls_token', 'cls'],
  ['max', 'pooling_mode_max_tokens', 'max'],
  ['mean', 'pooling_mode_mean_tokens', 'mean'],
  ['mean_sqrt_len_tokens', 'pooling_mode_mean_sqrt_len_tokens', 'mean_sqrt_len_tokens'],
  ['weightedmean', 'pooling_mode_weightedmean_tokens', 'weightedmean'],
  ['lasttoken', 'pooling_mode_lasttoken', 'last'],
];

export function poolingsOf(config: ModuleConfig): Pooling[] {
  const flags = MODES.map(([, flag]) => flag);
  config.only('pooling_mode', 'include_prompt', 'embedding_dimension', 'word_embedding_dimension', ...flags);
  const flagged = MODES.filter(([, flag]) => config.get(flag)).map(([name]) => name);
  const names: unknown[] = [config.get('pooling_mode') ?? flagged].flat();
  return (names.length > 0 ? names : ['mean']).map((name) => {
    const mode = MODES.find(([known]) => known === name);
    if (mode) return mode[2];
    throw new UnsupportedError(
      `the pooling ${describe(name)} is not supported; choose another with the pooling option`,
    );
  });
}

/** The modules that may follow the pooling, by class. */
export const STAGE_MODULES: Record<string, (config: ModuleConfig, path: string) => Stage[]> = {
  Normalize: () => [{ kind: 'normalize' }],
  Dropout: () => [],
  LayerNorm: (_, path) => [{ kind: 'layerNorm', path }],
  Dense(config, path) {
    config.only(
      ...['in_features', 'out_features', 'bias', 'activation_function', 'use_residual'],
      ...['module_input_name', 'module_output_name'],
    );
    const [width, activation] = [config.size('out_features'), config.activation('activation_function') ?? 'Tanh'];
    const [hasBias, hasResidual] = [config.oneOf('bias', true, false), config.oneOf('use_residual', false, true)];
    return [{ kind: 'dense', path, width, activation, hasBias, hasResidual }];
  },
};
