// GGUF metadata, with the defaults that llama.cpp gives to absent keys.
import type { Design } from '../config.js';
import type { StoredTensor } from '../../formats/tensors/stored-tensor.js';
import type { WeightFile } from '../../formats/tensors/weight-file.js';
import { Fields, MAX_CONTEXT, MAX_LAYERS, UnsupportedError } from './fields.js';
import { originalLengthOf, readScaling, ROPE_DIVISORS } from './gguf-rope.js';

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

  /** A size that the file may also give for each layer. */
  layerSize(key: string, fallback?: number): number {
    const sizes = this.get(key);
    if (!Array.isArray(sizes)) return this.size(key, fallback);
    if (new Set(sizes).size > 1) throw new UnsupportedError(`${key} differs between layers, which is not supported`);
    return new Fields({ [key]: sizes[0] as unknown }, this.label).size(key);
  }

  /** The keys that all decoders have. Whether RoPE is interleaved follows from the architecture, and is in no key. */
  decoder({ interleaved = false, partialRope = false } = {}): Design {
    if (this.get('expert_count')) throw new UnsupportedError('mixture-of-experts models are not supported');
    if (this.get('attention.causal') === false) throw new UnsupportedError('attention.causal false is not supported');
    this.refuse('nextn_predict_layers');
    new Fields(this.values, this.label).refuse('prism.hadamard.version');
    const embedding = this.tensor('token_embd.weight');
    if (!embedding) throw new UnsupportedError('tensor token_embd.weight is missing');
    const hiddenSize = this.size('embedding_length');
    const heads = this.layerSize('attention.head_count');
    const headDim = this.size('attention.key_length', Math.floor(hiddenSize / heads));
    const sameSizes = partialRope ? ['attention.value_length'] : ['attention.value_length', 'rope.dimension_count'];
    const odd = sameSizes.find((key) => this.size(key, headDim) !== headDim);
    if (odd) throw new UnsupportedError(`${odd} differs from the size of a head, ${headDim}, which is not supported`);
    const scaling = readScaling(this);
    const divisors = Object.values(ROPE_DIVISORS).find((name) => this.tensor(name));
    if (scaling?.type === 'yarn' && divisors) {
      throw new UnsupportedError(`the RoPE scaling yarn together with ${divisors} is not supported`);
    }
    return {
      layers: this.size('block_count', undefined, MAX_LAYERS),
      hiddenSize,
      feedForwardSize: this.layerSize('feed_forward_length'),
      heads,
      kvHeads: this.layerSize('attention.head_count_kv', heads),
      headDim,
      vocabSize: embedding.rows,
      normEps: this.nonNegative('attention.layer_norm_rms_epsilon'),
      rope: {
        base: this.positive('rope.freq_base', 10000),
        rotaryDim: this.size('rope.dimension_count', headDim),
        interleaved,
        scaling,
        gain: this.optionalPositive('rope.scaling.attn_factor'),
      },
      biases: [],
      tiedEmbeddings: !this.tensor('output.weight'),
      maxContextLength: this.size('context_length', 2048, MAX_CONTEXT),
      originalContextLength: this.tensor(ROPE_DIVISORS.long) && originalLengthOf(this),
    };
  }
}
