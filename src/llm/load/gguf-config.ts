// GGUF metadata, with the defaults that llama.cpp gives to absent keys.
import type { RopeScaling } from '../../index.js';
import type { Architecture, Design } from '../config.js';
import type { StoredTensor } from '../files/stored-tensor.js';
import type { WeightFile } from '../files/weight-file.js';
import { Fields, MAX_CONTEXT, MAX_LAYERS, UnsupportedError, unsupportedScaling } from './fields.js';

/** How GGUF stores llama3 RoPE scaling. */
export const ROPE_DIVISORS = 'rope_freqs.weight';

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

export function specialTokens(tokenizer: Fields, vocabSize: number): Pick<Architecture, 'bosToken' | 'eosTokens'> {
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

/** The metadata under an architecture's prefix, and what families read from it alike. */
export class GgufConfig extends Fields {
  constructor(
    private readonly file: WeightFile,
    label: string,
    architecture: string,
  ) {
    super(file.metadata, label, `${architecture}.`);
  }

  tensor(name: string): StoredTensor | undefined {
    return this.file.tensors.find((tensor) => tensor.name === name);
  }

  /** The keys that all decoders have. Whether RoPE is interleaved follows from the architecture, and is in no key. */
  decoder({ interleaved = false } = {}): Design {
    if (this.get('expert_count')) throw new UnsupportedError('mixture-of-experts models are not supported');
    const embedding = this.tensor('token_embd.weight');
    if (!embedding) throw new UnsupportedError('tensor token_embd.weight is missing');
    const hiddenSize = this.size('embedding_length');
    const heads = this.size('attention.head_count');
    const headDim = this.size('attention.key_length', Math.floor(hiddenSize / heads));
    const maxContextLength = this.size('context_length', 2048, MAX_CONTEXT);
    const scaling = ropeScaling(this, maxContextLength);
    if (scaling && this.tensor(ROPE_DIVISORS)) {
      throw new UnsupportedError(`the RoPE scaling ${scaling.type} together with ${ROPE_DIVISORS} is not supported`);
    }
    return {
      layers: this.size('block_count', undefined, MAX_LAYERS),
      hiddenSize,
      feedForwardSize: this.size('feed_forward_length'),
      heads,
      kvHeads: this.size('attention.head_count_kv', heads),
      headDim,
      vocabSize: embedding.rows,
      normEps: this.positive('attention.layer_norm_rms_epsilon'),
      rope: {
        base: this.positive('rope.freq_base', 10000),
        rotaryDim: this.size('rope.dimension_count', headDim),
        interleaved,
        scaling,
      },
      biases: [],
      tiedEmbeddings: !this.tensor('output.weight'),
      maxContextLength,
    };
  }
}
