// GGUF metadata, with the defaults that llama.cpp gives to absent keys.
import type { RopeScaling } from '../../index.js';
import type { Architecture } from '../config.js';
import type { WeightFile } from '../files/weight-file.js';
import { Fields, MAX_CONTEXT, MAX_LAYERS, UnsupportedError, unsupportedScaling } from './fields.js';
import { GGUF_NAMES, ROPE_DIVISORS } from './tensor-names.js';

/** A GGUF file has room for one EOS id, where chat models have several. llama.cpp too knows the rest by their text. */
const END_MARKERS = ['<|eot_id|>', '<|eom_id|>', '<|end_of_text|>', '<|im_end|>', '<|endoftext|>'];

function ropeScaling(model: Fields, maxLength: number): RopeScaling | undefined {
  const type = model.get('rope.scaling.type') ?? 'linear';
  if (type === 'none') return undefined;
  const factorKey = ['rope.scaling.factor', 'rope.scale_linear'].find((key) => model.get(key));
  const factor = factorKey ? model.positive(factorKey) : 1;
  if (type === 'linear') return factor === 1 ? undefined : { type, factor };
  if (type !== 'yarn') throw unsupportedScaling(type);
  const extra = model.optionalPositive('rope.scaling.attn_factor');
  return {
    type,
    factor,
    originalLength: model.size('rope.scaling.original_context_length', maxLength, MAX_CONTEXT),
    betaFast: model.optionalPositive('rope.scaling.yarn_beta_fast'),
    betaSlow: model.optionalPositive('rope.scaling.yarn_beta_slow'),
    attentionFactor: extra && extra * (1 + 0.1 * Math.log(factor)),
  };
}

function specialTokens(tokenizer: Fields, vocabSize: number): Pick<Architecture, 'bosToken' | 'eosTokens'> {
  const texts = tokenizer.get('tokens');
  const isSentencePiece = tokenizer.get('model') === 'llama';
  const ends = ['eos', 'eot', 'eom'].flatMap((kind) => tokenizer.tokens(`${kind}_token_id`, vocabSize));
  if (isSentencePiece && tokenizer.get('eos_token_id') === undefined) ends.push(2);
  const marked = Array.isArray(texts) ? END_MARKERS.map((marker) => texts.indexOf(marker)) : [];
  return {
    bosToken: tokenizer.tokens('bos_token_id', vocabSize)[0] ?? (isSentencePiece ? 1 : undefined),
    eosTokens: [...new Set([...ends, ...marked.filter((id) => id >= 0 && id < vocabSize)])],
  };
}

export function ggufArchitecture({ metadata, tensors }: WeightFile, label: string): Architecture {
  const architecture = new Fields(metadata, label).architecture('general.architecture');
  const model = new Fields(metadata, label, `${architecture}.`);
  if (model.get('expert_count')) throw new UnsupportedError('mixture-of-experts models are not supported');
  const find = (wanted: string) => tensors.find(({ name }) => name === wanted);
  const embedding = find(`${GGUF_NAMES.model.embedding}.weight`);
  if (!embedding) throw new UnsupportedError(`tensor ${GGUF_NAMES.model.embedding}.weight is missing`);

  const hiddenSize = model.size('embedding_length');
  const heads = model.size('attention.head_count');
  const headDim = model.size('attention.key_length', Math.floor(hiddenSize / heads));
  const maxContextLength = model.size('context_length', 2048, MAX_CONTEXT);
  const scaling = ropeScaling(model, maxContextLength);
  if (scaling && find(ROPE_DIVISORS)) {
    throw new UnsupportedError(`the RoPE scaling ${scaling.type} together with ${ROPE_DIVISORS} is not supported`);
  }
  return {
    architecture,
    layers: model.size('block_count', undefined, MAX_LAYERS),
    hiddenSize,
    feedForwardSize: model.size('feed_forward_length'),
    heads,
    kvHeads: model.size('attention.head_count_kv', heads),
    headDim,
    vocabSize: embedding.rows,
    normEps: model.positive('attention.layer_norm_rms_epsilon'),
    rope: {
      base: model.positive('rope.freq_base', 10000),
      rotaryDim: model.size('rope.dimension_count', headDim),
      // llama.cpp's converter reorders the rows of Q and K for this architecture alone.
      interleaved: architecture === 'llama',
      scaling,
    },
    tiedEmbeddings: !find(`${GGUF_NAMES.model.lm_head}.weight`),
    maxContextLength,
    ...specialTokens(new Fields(metadata, label, 'tokenizer.ggml.'), embedding.rows),
  };
}
