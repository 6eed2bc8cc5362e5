// How a model's authors meant it to be sampled. `generate` stays greedy unless it is handed these.
import type { GgufMetadata } from '../../formats/gguf/header.js';
import type { Json } from '../../sources/sniff.js';
import type { GenerateOptions } from '../run/generate-options.js';

export type SamplingDefaults = Pick<
  GenerateOptions,
  'temperature' | 'topK' | 'topP' | 'minP' | 'repetitionPenalty' | 'stop'
>;

export interface ModelSampling {
  defaults: SamplingDefaults;
  /** The keys that would change the tokens in transformers or llama.cpp, and that `generate` has no option for. */
  unsupported: string[];
}

/** Each with the value at which it does nothing. */
const OTHER_FOLDER_KEYS = {
  ...{ num_beams: 1, typical_p: 1, epsilon_cutoff: 0, eta_cutoff: 0, top_h: 1, penalty_alpha: 0, guidance_scale: 1 },
  ...{ no_repeat_ngram_size: 0, min_length: 0, min_new_tokens: 0, sequence_bias: null, bad_words_ids: null },
  ...{ suppress_tokens: null, begin_suppress_tokens: null, forced_bos_token_id: null, forced_eos_token_id: null },
};
const OTHER_GGUF_KEYS = { sequence: null, xtc_probability: 0, mirostat: 0, penalty_last_n: -1 };

const withoutAbsent = (values: Json) => Object.fromEntries(Object.entries(values).filter(([, value]) => value != null));

const keysInUse = (values: Json, idle: Json): string[] =>
  Object.keys(idle).filter((key) => (values[key] ?? idle[key]) !== idle[key]);

/** From generation_config.json, with transformers' values for absent keys. */
export function folderSampling(config: Json): ModelSampling {
  const {
    temperature,
    top_k: topK,
    top_p: topP,
    min_p: minP,
    repetition_penalty: repetitionPenalty,
    stop_strings: stop,
  } = config;
  const sampling = config.do_sample ? { temperature: temperature ?? 1, topK: topK ?? 50, topP, minP } : {};
  return {
    defaults: withoutAbsent({ ...sampling, repetitionPenalty, stop: stop && [stop].flat() }),
    unsupported: keysInUse(config, OTHER_FOLDER_KEYS),
  };
}

/** From general.sampling, to which llama.cpp's converter copies generation_config.json. */
export function ggufSampling(metadata: GgufMetadata): ModelSampling {
  const prefix = 'general.sampling.';
  const entries = Object.entries(metadata).filter(([key]) => key.startsWith(prefix));
  // The file has 0.7 as a float, 0.699999988.
  const shortened = (value: unknown) => (typeof value === 'number' ? Number(value.toPrecision(6)) : value);
  const values: Json = Object.fromEntries(entries.map(([key, value]) => [key.slice(prefix.length), shortened(value)]));
  const { temp, top_k, top_p: topP, min_p: minP, penalty_repeat: repetitionPenalty } = values;
  const topK = typeof top_k === 'number' ? Math.max(top_k, 0) : top_k;
  const temperature = temp ?? ((topK ?? topP ?? minP) === undefined ? undefined : 1);
  return {
    defaults: withoutAbsent({ temperature, topK, topP, minP, repetitionPenalty }),
    unsupported: keysInUse(values, OTHER_GGUF_KEYS).map((key) => prefix + key),
  };
}
