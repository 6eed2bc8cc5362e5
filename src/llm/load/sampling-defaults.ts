// How a model's authors meant it to be sampled. `generate` stays greedy unless it is handed these.
import type { GgufMetadata } from '../../formats/gguf/header.js';
import type { Json } from '../../sources/sniff.js';
import type { GenerateOptions } from '../run/generate-options.js';

export type SamplingDefaults = Pick<
  GenerateOptions,
  'temperature' | 'topK' | 'topP' | 'minP' | 'temperatureLast' | 'repetitionPenalty' | 'repetitionWindow' | 'stop'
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

/** What llama.cpp takes where a file has no such key. */
const GGUF_DEFAULTS = {
  ...{ temp: 0.8, top_k: 40, top_p: 0.95, min_p: 0.05, penalty_repeat: 1, penalty_last_n: 64 },
  ...{ mirostat: 0, xtc_probability: 0, xtc_threshold: 0.1 },
};
const DEFAULT_SEQUENCE = 'penalties;top_k;top_p;min_p;xtc;temperature';
const SAMPLER_ALIASES: Record<string, string> = { temp: 'temperature', nucleus: 'topp' };
/** The orders that `generate` has. Each is llama.cpp's name without its underscore or hyphen. */
const TEMPERATURE_FIRST = ['penalties', 'temperature', 'topk', 'topp', 'minp'];
const TEMPERATURE_LAST = ['penalties', 'topk', 'topp', 'minp', 'temperature'];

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

/** The samplers that run, in order. */
function samplersOf(sequence: unknown): string[] {
  const names = (typeof sequence === 'string' && sequence ? sequence : DEFAULT_SEQUENCE).toLowerCase().split(';');
  return names.map((name) => name.replace(/[-_]/g, '')).map((name) => SAMPLER_ALIASES[name] ?? name);
}

/** From general.sampling, as llama.cpp's tools read it: with their values for absent keys, and in their order. */
export function ggufSampling(metadata: GgufMetadata): ModelSampling {
  const prefix = 'general.sampling.';
  if (!Object.keys(metadata).some((key) => key.startsWith(prefix))) return { defaults: {}, unsupported: [] };
  const valueOf = (key: keyof typeof GGUF_DEFAULTS, most = Infinity) => {
    const stated = Number(metadata[prefix + key]);
    // The file has 0.7 as a float, 0.699999988.
    const value = Number.isInteger(stated) ? stated : Number(stated.toPrecision(6));
    return Number.isNaN(value) ? GGUF_DEFAULTS[key] : Math.min(Math.max(value, 0), most);
  };
  const samplers = samplersOf(metadata[`${prefix}sequence`]);
  const known = samplers.filter((name) => TEMPERATURE_LAST.includes(name));
  const follows = (order: string[]) => order.filter((name) => known.includes(name)).join() === known.join();
  const runs = (name: string) => samplers.includes(name);
  const isPenalized = runs('penalties') && valueOf('penalty_repeat') !== 1 && valueOf('penalty_last_n') > 0;
  const unsupported = {
    sequence: !(follows(TEMPERATURE_FIRST) || follows(TEMPERATURE_LAST)) || runs('infill') || runs('adaptivep'),
    xtc_probability: runs('xtc') && valueOf('xtc_probability') > 0 && valueOf('xtc_threshold') <= 0.5,
    mirostat: valueOf('mirostat') > 0,
  };
  return {
    defaults: {
      temperature: runs('temperature') ? valueOf('temp') : 1,
      topK: runs('topk') ? valueOf('top_k') : 0,
      topP: runs('topp') ? valueOf('top_p', 1) : 1,
      minP: runs('minp') ? valueOf('min_p', 1) : 0,
      ...(!follows(TEMPERATURE_FIRST) && { temperatureLast: true }),
      ...(isPenalized && { repetitionPenalty: valueOf('penalty_repeat'), repetitionWindow: valueOf('penalty_last_n') }),
    },
    unsupported: Object.entries(unsupported).flatMap(([key, isInUse]) => (isInUse ? [prefix + key] : [])),
  };
}
