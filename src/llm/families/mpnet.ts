// MPNet: RoBERTa with no token types, and with a learnt bias on each head's scores for the distance between two tokens.
// All layers share that bias, which src/llm/embed/score-terms.ts applies.
import { UnsupportedError } from '../load/fields.js';
import { pastPadding } from './bert.js';
import type { Family } from './family.js';
import { roberta } from './roberta.js';

/** transformers has both in its code, whatever the config says. */
const [PADDING_TOKEN, BUCKETS] = [1, 32];

export const mpnet: Family = {
  ...roberta,
  name: 'mpnet',
  modelTypes: ['mpnet'],

  fromFolder(config) {
    if (config.size('relative_attention_num_buckets', BUCKETS) !== BUCKETS) {
      throw new UnsupportedError(`relative_attention_num_buckets other than ${BUCKETS} is not supported`);
    }
    return { ...pastPadding(config, PADDING_TOKEN), tokenTypes: undefined };
  },

  tensors(design) {
    const table = roberta.tensors(design);
    const { input, layer } = table;
    delete input.type_embedding;
    input.distance_embedding = {
      folder: 'encoder.relative_attention_bias',
      gguf: 'attn_rel_b',
      shape: [BUCKETS, design.heads],
    };
    for (const group of ['q', 'k', 'v', 'o'] as const) layer[group]!.folder = `attention.attn.${group}`;
    layer.post_attention_norm!.folder = 'attention.LayerNorm';
    return table;
  },
};
