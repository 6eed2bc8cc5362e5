// config.json, with the defaults that transformers gives to absent keys.
import { describe } from '../../common/arguments.js';
import type { RopeScaling } from '../../index.js';
import type { Design } from '../config.js';
import type { Json } from '../files/sniff.js';
import type { LayerGroup } from '../weights.js';
import { Fields, MAX_CONTEXT, MAX_LAYERS, UnsupportedError, unsupportedScaling } from './fields.js';

function yarnAttentionFactor(rope: Fields, factor: number): number | undefined {
  const given = rope.optionalPositive('attention_factor');
  if (given !== undefined || !rope.get('mscale') || !rope.get('mscale_all_dim') || factor <= 1) return given;
  const magnitude = (key: string) => 1 + 0.1 * rope.positive(key) * Math.log(factor);
  return magnitude('mscale') / magnitude('mscale_all_dim');
}

function ropeScaling(rope: Fields, maxLength: number): RopeScaling | undefined {
  const type: unknown = rope.get('rope_type') ?? rope.get('type') ?? 'default';
  const originalLength = rope.size('original_max_position_embeddings', maxLength, MAX_CONTEXT);
  switch (type) {
    case 'default':
      return undefined;
    case 'linear':
      return { type, factor: rope.positive('factor') };
    case 'llama3':
      return {
        type,
        factor: rope.positive('factor'),
        originalLength,
        lowFreqFactor: rope.positive('low_freq_factor'),
        highFreqFactor: rope.positive('high_freq_factor'),
      };
    case 'yarn': {
      const factor = rope.positive('factor', maxLength / originalLength);
      return {
        type,
        factor,
        originalLength,
        betaFast: rope.optionalPositive('beta_fast'),
        betaSlow: rope.optionalPositive('beta_slow'),
        attentionFactor: yarnAttentionFactor(rope, factor),
        truncate: rope.get('truncate') !== false,
      };
    }
    default:
      throw unsupportedScaling(type);
  }
}

function checkIsPlain(config: Fields): void {
  const activation = config.get('hidden_act') ?? 'silu';
  if (activation !== 'silu' && activation !== 'swish') {
    throw new UnsupportedError(`the activation ${describe(activation)} is not supported, only silu`);
  }
  const quantization = (config.get('quantization_config') ?? config.get('quantization')) as Json | undefined;
  if (quantization) {
    const method = describe(quantization.quant_method ?? 'mlx');
    throw new UnsupportedError(`weights quantized by ${method} are not supported; use the float model or a GGUF file`);
  }
}

/** config.json, and what families read from it alike. */
export class HubConfig extends Fields {
  constructor(
    private readonly json: Json,
    label: string,
  ) {
    super(json, label);
  }

  /** The keys that all decoders have. */
  decoder(defaults: { head_dim?: number } = {}): Design {
    const { json } = this;
    checkIsPlain(this);
    const hiddenSize = this.size('hidden_size');
    const heads = this.size('num_attention_heads');
    const headDim = this.size('head_dim', defaults.head_dim ?? Math.floor(hiddenSize / heads));
    const maxContextLength = this.size('max_position_embeddings', 2048, MAX_CONTEXT);
    // transformers 5 keeps in rope_parameters what earlier versions spread over rope_scaling and the top level.
    const rope = new Fields({ ...json, ...(json.rope_parameters as Json), ...(json.rope_scaling as Json) }, this.label);
    const slides = this.get('use_sliding_window') === true && this.get('sliding_window') !== undefined;
    return {
      layers: this.size('num_hidden_layers', undefined, MAX_LAYERS),
      hiddenSize,
      feedForwardSize: this.size('intermediate_size'),
      heads,
      kvHeads: this.size('num_key_value_heads', heads),
      headDim,
      vocabSize: this.size('vocab_size'),
      normEps: this.positive('rms_norm_eps', 1e-6),
      rope: {
        base: rope.positive('rope_theta', 10000),
        rotaryDim: Math.floor(headDim * rope.positive('partial_rotary_factor', 1)),
        interleaved: false,
        scaling: ropeScaling(rope, maxContextLength),
      },
      biases: [],
      tiedEmbeddings: this.get('tie_word_embeddings') === true,
      maxContextLength,
      slidingWindow: slides ? this.size('sliding_window', undefined, MAX_CONTEXT) : undefined,
    };
  }

  attentionBiases(): LayerGroup[] {
    return this.get('attention_bias') ? ['q', 'k', 'v', 'o'] : [];
  }

  feedForwardBiases(): LayerGroup[] {
    return this.get('mlp_bias') ? ['w1', 'w2', 'w3'] : [];
  }
}
