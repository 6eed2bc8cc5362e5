// RoBERTa and XLM-RoBERTa: BERT with positions that count from past the padding token, and a classifier of other names.
// llama.cpp's converter drops the unused positions, and writes them as BERT.
import { bert, headTensors, pastPadding, unusedTensors } from './bert.js';
import type { Family } from './family.js';

export const roberta: Family = {
  ...bert,
  name: 'roberta',
  modelTypes: ['roberta', 'xlm-roberta'],
  ggufArchitectures: [],

  fromFolder: (config) => pastPadding(config, config.tokens('pad_token_id', config.size('vocab_size'))[0] ?? 1),

  tensors(design) {
    const output = headTensors(design, 'classifier.dense', 'classifier.out_proj');
    return { ...bert.tensors(design), output, ignored: unusedTensors(output) };
  },
};
