// config.json, read as transformers 5 reads it.
import { describe } from '../../common/arguments.js';
import { type Design, layersWhere } from '../config.js';
import { formatOf, settingsIn } from '../../formats/checkpoints/all.js';
import type { Json } from '../../sources/sniff.js';
import type { LayerGroup } from '../weights.js';
import { Fields, MAX_CONTEXT, MAX_LAYERS, UnsupportedError } from './fields.js';
import { readRope } from './hub-rope.js';

const LAYER_TYPES: unknown[] = ['full_attention', 'sliding_attention'];

/** config.json, and what families read from it alike. */
export class HubConfig extends Fields {
  /** With the values that a family's config class gives to absent keys. A key that is null stays null. */
  withDefaults(defaults: Json): HubConfig {
    return this.part({ ...defaults, ...this.values });
  }

  /** With some keys replaced. */
  with(changes: Json): HubConfig {
    return this.part({ ...this.values, ...changes });
  }

  /** Another object of the same file. */
  part(values: Json = {}): HubConfig {
    return new HubConfig(values, this.label);
  }

  /** The object under `key`; undefined where it is absent or empty. */
  object(key: string): Json | undefined {
    const value = this.get(key) ?? {};
    if (typeof value !== 'object' || Array.isArray(value)) throw this.wrong(key, 'an object', value);
    return Object.keys(value).length > 0 ? (value as Json) : undefined;
  }

  /** A decoder with Llama's feed-forward activation and one RoPE. `partialRope` honours partial_rotary_factor. */
  decoder({ partialRope = false } = {}): Design {
    this.checkActivation('hidden_act', ['silu', 'swish']);
    const sizes = this.sizes();
    return { ...sizes, ...readRope(this.ropeParameters(), sizes, partialRope) };
  }

  /** The keys that all decoders have, but for RoPE and the activation. */
  sizes(): Omit<Design, 'rope'> {
    this.checkIsPlain();
    const hiddenSize = this.size('hidden_size');
    const heads = this.size('num_attention_heads');
    return {
      layers: this.size('num_hidden_layers', undefined, MAX_LAYERS),
      hiddenSize,
      feedForwardSize: this.size('intermediate_size'),
      heads,
      kvHeads: this.size('num_key_value_heads', heads),
      headDim: this.size('head_dim', Math.floor(hiddenSize / heads)),
      vocabSize: this.size('vocab_size'),
      normEps: this.nonNegative('rms_norm_eps', 1e-6),
      biases: [],
      tiedEmbeddings: Boolean(this.get('tie_word_embeddings')),
      maxContextLength: this.size('max_position_embeddings', 2048, MAX_CONTEXT),
      ...(this.get('is_causal') === false && { isEncoder: true }),
    };
  }

  /** The older rope_scaling replaces rope_parameters whole, its rope_theta too. The top level fills what is left. */
  ropeParameters(): Fields {
    const given = this.object('rope_scaling') ?? this.object('rope_parameters') ?? {};
    if (LAYER_TYPES.some((type) => (type as string) in given)) {
      throw new UnsupportedError('rope_parameters for each type of layer are not supported in this architecture');
    }
    return this.part({
      rope_theta: this.get('rope_theta') ?? 10000,
      partial_rotary_factor: this.get('partial_rotary_factor'),
      ...given,
      original_max_position_embeddings:
        this.get('original_max_position_embeddings') ?? given.original_max_position_embeddings,
    });
  }

  /** The layers for which `slides` holds attend through sliding_window, if that is set. */
  windows(slides: (layer: number) => boolean): Pick<Design, 'slidingWindow' | 'slidingLayers'> {
    const slidingLayers = layersWhere(this.size('num_hidden_layers'), slides);
    if (slidingLayers.length === 0 || this.get('sliding_window') === undefined) return {};
    // In both directions, transformers does not count a token's own key.
    const own = this.get('is_causal') === false ? 1 : 0;
    return { slidingWindow: this.size('sliding_window', undefined, MAX_CONTEXT) + own, slidingLayers };
  }

  /** As `windows`, but layer_types decides where it is given. */
  typedWindows(slides: (layer: number) => boolean): Pick<Design, 'slidingWindow' | 'slidingLayers'> {
    const types = this.list('layer_types', this.size('num_hidden_layers'), 'names', (type) => typeof type === 'string');
    if (!types) return this.windows(slides);
    const unknown = types.find((type) => !LAYER_TYPES.includes(type));
    if (unknown) throw new UnsupportedError(`layer_types has ${describe(unknown)}, which is not supported`);
    if (types.includes('sliding_attention') && this.get('sliding_window') === undefined) {
      throw new UnsupportedError('layer_types has sliding_attention, but no sliding_window is in use');
    }
    return this.windows((layer) => types[layer] === 'sliding_attention');
  }

  attentionBiases(): LayerGroup[] {
    return this.get('attention_bias') ? ['q', 'k', 'v', 'o'] : [];
  }

  feedForwardBiases(): LayerGroup[] {
    return this.get('mlp_bias') ? ['w1', 'w2', 'w3'] : [];
  }

  /** `names` all mean one function, which is also the default. */
  checkActivation(key: string, names: unknown[]): void {
    const activation = this.get(key) ?? names[0];
    if (names.includes(activation)) return;
    throw new UnsupportedError(`the activation ${describe(activation)} is not supported, only ${String(names[0])}`);
  }

  /** Refuses what changes the weights' meaning in any architecture, and is not read. */
  checkIsPlain(): void {
    const quantization = settingsIn(this.values);
    if (quantization) formatOf(quantization);
    if (this.object('per_layer_config')) this.refuse('per_layer_config');
  }
}
