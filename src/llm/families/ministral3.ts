// Ministral 3, without its vision tower: Mistral with YaRN, and with queries that grow once a sequence passes the original
// length. Mistral Small 3.1 comes in the same wrapper, with a plain Mistral inside.
import { describe } from '../../common/arguments.js';
import type { Design } from '../config.js';
import { MAX_CONTEXT, UnsupportedError } from '../load/fields.js';
import { originalLengthOf } from '../load/gguf-rope.js';
import type { HubConfig } from '../load/hub-config.js';
import type { Family } from './family.js';
import { llama, withoutVision } from './llama.js';
import { mistral } from './mistral.js';

const DEFAULTS = { num_key_value_heads: 8, head_dim: 128, max_position_embeddings: 262144, rms_norm_eps: 1e-5 };
const LOG_MULTIPLIER = 'rope.scaling.yarn_log_multiplier';
const DEFAULT_ROPE = {
  ...{ type: 'yarn', rope_theta: 1e6, factor: 16, original_max_position_embeddings: 16384 },
  ...{ mscale: 1, mscale_all_dim: 1, llama_4_scaling_beta: 0.1 },
};

function textModel(given: HubConfig): Design {
  const type = given.get('model_type') ?? 'mistral';
  if (type === 'mistral') return mistral.fromFolder(given);
  if (type !== 'ministral3') throw new UnsupportedError(`the text model ${describe(type)} is not supported`);
  const config = given.withDefaults(DEFAULTS).with({ rope_parameters: given.get('rope_parameters') ?? DEFAULT_ROPE });
  const [design, rope] = [config.decoder(), config.ropeParameters()];
  if (design.longRope) throw new UnsupportedError('the RoPE scaling "longrope" is not supported in Ministral 3');
  const every = rope.size('original_max_position_embeddings', design.maxContextLength, MAX_CONTEXT);
  return {
    ...design,
    ...config.windows(() => true),
    queryScaling: { beta: rope.nonNegative('llama_4_scaling_beta'), every },
  };
}

export const ministral3: Family = {
  ...llama,
  name: 'ministral3',
  modelTypes: ['ministral3', 'mistral3'],
  ggufArchitectures: ['mistral3'],

  fromFolder(outer) {
    if (outer.get('model_type') === 'ministral3') return textModel(outer);
    outer.checkIsPlain();
    const tiedEmbeddings = Boolean(outer.get('tie_word_embeddings') ?? true);
    return { ...textModel(outer.part(outer.object('text_config'))), tiedEmbeddings };
  },

  // Unlike for the other families, llama.cpp reads YaRN's own keys here.
  fromGguf(config) {
    const design = llama.fromGguf(config);
    const { scaling } = design.rope;
    if (scaling?.type === 'yarn') {
      const magnitude = (share: number) => 1 + 0.1 * share * Math.log(Math.max(scaling.factor, 1));
      scaling.betaFast = config.optionalPositive('rope.scaling.yarn_beta_fast');
      scaling.betaSlow = config.optionalPositive('rope.scaling.yarn_beta_slow');
      scaling.attentionFactor =
        magnitude(1) / magnitude(config.get(LOG_MULTIPLIER) ? config.positive(LOG_MULTIPLIER) : 0);
    }
    if (!config.get('attention.temperature_scale')) return design;
    return {
      ...design,
      queryScaling: { beta: config.positive('attention.temperature_scale'), every: originalLengthOf(config) },
    };
  },

  tensors: (design) => withoutVision(llama.tensors(design)),
};
