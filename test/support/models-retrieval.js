// Tiny embedders and rerankers, with each family, module and key that sentence-transformers reads.
// test/models/embedders.test.js runs them there, and keeps some of the results for npm test.
import { BERT_TOKENS, modulesOf, tinyBert } from './models-bert.js';
import { FAMILIES } from './models-cases.js';
import { hubFiles, MERGES, safetensorsBytes, seededNumbers, tinyModel, TOKENS } from './models.js';

/** The last is longer than a batch, than every window, and than some models take. */
export const TEXTS = ['Bad cab', 'a', 'Title [SEP] body</s>it <pad> <mask> on', 'the quick brown fox '.repeat(17)];
/** Each is scored against every text, and against an empty one. */
export const QUERIES = ['Who fed it', 'pack my box with five dozen jugs '.repeat(3)];

/** A few values of each vector. */
export const sampleOf = (vectors) =>
  vectors.flatMap((vector) => [0, 0.3, 0.6, 0.99].map((share) => vector[Math.floor(share * vector.length)]));

const json = (files) => Object.fromEntries(Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)]));
const next = seededNumbers(3);
/** Made as this file loads, so that each has the same values whichever cases run. */
const random = (...shape) => ({
  shape,
  values: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, () => Math.round(next() * 64) / 256),
});
const linear = (name, rows, cols) => ({ [`${name}.weight`]: random(rows, cols), [`${name}.bias`]: random(rows) });
const renamed = (tensors, rename) => Object.fromEntries(Object.entries(tensors).map(([name, t]) => [rename(name), t]));

const MARKERS = ['<s>', '<pad>', '</s>', '<unk>', '<mask>'];
const idsOf = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));
const LETTERS = BERT_TOKENS.slice(4);
const added = (tokens) =>
  tokens.map((content, id) => ({
    ...{ id, content, special: true, normalized: false },
    ...{ lstrip: content === '<mask>', rstrip: false, single_word: false },
  }));
const wordPiece = (tokens) => ({
  ...{ type: 'WordPiece', vocab: idsOf(tokens), unk_token: '[UNK]' },
  ...{ continuing_subword_prefix: '##', max_input_chars_per_word: 100 },
});
const BYTE_LEVEL = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true };
const TOKENIZERS = {
  bert: {
    added_tokens: added(BERT_TOKENS.slice(0, 4)),
    model: wordPiece(BERT_TOKENS),
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: ['[CLS]', 2], sep: ['[SEP]', 3] },
  },
  roberta: {
    added_tokens: added(MARKERS),
    model: { type: 'BPE', vocab: idsOf([...MARKERS, ...TOKENS]), merges: MERGES },
    ...{ pre_tokenizer: BYTE_LEVEL, decoder: BYTE_LEVEL },
  },
  'xlm-roberta': {
    added_tokens: added(MARKERS),
    model: { type: 'Unigram', unk_id: 3, vocab: [...MARKERS, '▁', '▁the', ...LETTERS].map((token) => [token, -1]) },
  },
  mpnet: { added_tokens: added(MARKERS), model: wordPiece([...MARKERS, '[UNK]', ...LETTERS]) },
};

const BODY = { ...tinyBert().tensors, 'embeddings.word_embeddings.weight': random(272, 32) };
const POOLER = linear('pooler.dense', 32, 32);
const CLASSIFIERS = {
  bert: { ...renamed(POOLER, (name) => `bert.${name}`), ...linear('classifier', 1, 32) },
  others: { ...linear('classifier.dense', 32, 32), ...linear('classifier.out_proj', 1, 32) },
};
const DISTANCES = random(32, 2);
const CLASSES = { bert: 'Bert', roberta: 'Roberta', 'xlm-roberta': 'XLMRoberta', mpnet: 'MPNet' };

function bodyOf(type) {
  if (type !== 'mpnet') return BODY;
  const tensors = renamed(BODY, (name) =>
    name
      .replace(/self\.(.)\w+/, 'attn.$1')
      .replace('attention.output.dense', 'attention.attn.o')
      .replace('attention.output.', 'attention.'),
  );
  delete tensors['embeddings.token_type_embeddings.weight'];
  // Large enough to decide where a token looks.
  const values = DISTANCES.values.map((value) => 16 * value);
  return { ...tensors, 'encoder.relative_attention_bias.weight': { ...DISTANCES, values } };
}

/** A folder of transformers alone. `files` are JSON files to add, and their config.json has keys to add. */
export function encoder(type, files = {}, isClassifier = false) {
  const prefixed = renamed(bodyOf(type), (name) => `${type.replace('xlm-', '')}.${name}`);
  const tensors = isClassifier
    ? { ...prefixed, ...(CLASSIFIERS[type] ?? CLASSIFIERS.others) }
    : { ...bodyOf(type), ...POOLER };
  const config = {
    ...{ ...tinyBert().config, model_type: type, vocab_size: 272 },
    architectures: [CLASSES[type] + (isClassifier ? 'ForSequenceClassification' : 'Model')],
    ...(isClassifier && { id2label: { 0: 'LABEL_0' } }),
    ...files['config.json'],
  };
  return {
    ...json({
      // Only BERT has no positions to spare.
      'tokenizer_config.json': { model_max_length: type === 'bert' ? 320 : 318 },
      'tokenizer.json': TOKENIZERS[type],
      ...files,
      'config.json': config,
    }),
    'model.safetensors': safetensorsBytes(tensors),
  };
}

export const classifier = (type, files) => encoder(type, files, true);

const pooled = (pooling = {}, ...kinds) => ({
  'modules.json': modulesOf('Transformer', 'Pooling', ...kinds).map((module, i) => ({ ...module, name: String(i) })),
  '1_Pooling/config.json': { embedding_dimension: 32, ...pooling },
});
const withModules = (...kinds) => ({
  'modules.json': modulesOf('Transformer', ...kinds).map((module, i) => ({ ...module, name: String(i) })),
});
const withKeys = (keys, files) => encoder('bert', { ...pooled(), 'sentence_bert_config.json': keys, ...files });
const output = (method_output_name, module_output_name) => ({
  modality_config: { text: { method: 'forward', method_output_name } },
  module_output_name,
});
const torch = (name) => `torch.nn.modules.${name === 'Identity' ? 'linear' : 'activation'}.${name}`;

function dense(path, cols, rows, activation, keys = {}) {
  const tensors = linear('linear', rows, cols);
  if (keys.bias === false) delete tensors['linear.bias'];
  if (keys.use_residual && rows !== cols) tensors['residual.weight'] = random(rows, cols);
  const config = {
    in_features: cols,
    out_features: rows,
    activation_function: activation && torch(activation),
    ...keys,
  };
  return { [`${path}/config.json`]: JSON.stringify(config), [`${path}/model.safetensors`]: safetensorsBytes(tensors) };
}

function decoder(settings, files = {}) {
  const folder = hubFiles(tinyModel({ max_position_embeddings: 512, vocab_size: 272, ...settings }));
  const tokenizer = { tokenizer_class: 'PreTrainedTokenizerFast', pad_token: '<pad>' };
  return { ...folder, ...json({ 'tokenizer.json': TOKENIZERS.roberta, 'tokenizer_config.json': tokenizer, ...files }) };
}

const PROMPTS = { 'config_sentence_transformers.json': { prompts: { query: 'fed: ' }, default_prompt_name: 'query' } };
const EVERY_MODE = ['weightedmean', 'lasttoken', 'mean_sqrt_len_tokens', 'max', 'cls', 'mean'];
const CASED = { 'tokenizer_config.json': { do_lower_case: false } };

/** Folders as { name: contents }. */
export const EMBEDDERS = {
  ...Object.fromEntries(Object.keys(CLASSES).map((type) => [type, encoder(type)])),
  'every pooling mode': encoder('bert', pooled({ pooling_mode: EVERY_MODE })),
  ...Object.fromEntries(
    EVERY_MODE.map((mode) => [
      `${mode} without the prompt`,
      encoder('bert', { ...pooled({ pooling_mode: mode, include_prompt: false }), ...PROMPTS }),
    ]),
  ),
  'flags for several modes': encoder('bert', pooled({ pooling_mode_mean_tokens: true, pooling_mode_max_tokens: true })),
  'the pooler': encoder('bert', {
    ...withModules('Normalize'),
    'sentence_bert_config.json': output('pooler_output', 'sentence_embedding'),
  }),
  'Dense modules of each kind': {
    ...encoder(
      'bert',
      pooled({ pooling_mode: ['cls', 'mean'] }, 'Dense', 'Normalize', 'Dense', 'Dense', 'Dense', 'Dense'),
    ),
    ...dense('2_Dense', 64, 12),
    ...dense('4_Dense', 12, 12, 'GELU', { use_residual: true }),
    ...dense('5_Dense', 12, 21, 'ReLU', { use_residual: true, bias: false }),
    ...dense('6_Dense', 21, 9, 'SiLU'),
    ...dense('7_Dense', 9, 7, 'Sigmoid'),
  },
  'LayerNorm, Dropout and truncate_dim': {
    ...encoder('bert', {
      ...pooled({}, 'LayerNorm', 'Dropout', 'Normalize'),
      '2_LayerNorm/config.json': { dimension: 32 },
      '3_Dropout/config.json': { dropout: 0.5 },
      'config_sentence_transformers.json': { truncate_dim: 10 },
    }),
    '2_LayerNorm/model.safetensors': safetensorsBytes({ 'norm.weight': random(32), 'norm.bias': random(32) }),
  },
  do_lower_case: withKeys({ do_lower_case: true }, CASED),
  max_length: withKeys({ max_seq_length: 30, processing_kwargs: { text: { max_length: 6 } } }),
  'max_length for every modality': withKeys({
    processing_kwargs: { text: { max_length: 6 }, common: { max_length: 9 } },
  }),
  tokenizer_args: withKeys({ max_seq_length: 30, tokenizer_args: { model_max_length: 7, truncation_side: 'left' } }),
  query_length: withKeys({ query_length: 4, document_length: 5 }),
  'an older name for the config': encoder('roberta', {
    ...pooled(),
    'sentence_roberta_config.json': { max_seq_length: 7 },
  }),
  "tokenizer.json's side to cut": withKeys(
    { max_seq_length: 7 },
    {
      'tokenizer.json': {
        ...TOKENIZERS.bert,
        truncation: { direction: 'Left', max_length: 5, strategy: 'LongestFirst', stride: 0 },
      },
    },
  ),
  LlamaModel: decoder({ architectures: ['LlamaModel'] }),
  LlamaForCausalLM: decoder({ architectures: ['LlamaForCausalLM'] }),
  'is_causal false': decoder({ architectures: ['Qwen3ForCausalLM'], model_type: 'qwen3', is_causal: false }),
  'is_causal false with a window': decoder({ ...FAMILIES.mistral, is_causal: false }),
  EmbeddingGemma: {
    ...decoder(
      { ...FAMILIES.gemma3, use_bidirectional_attention: true },
      pooled({ embedding_dimension: 64 }, 'Dense', 'Dense', 'Normalize'),
    ),
    ...dense('2_Dense', 64, 96, 'Identity', { bias: false }),
    ...dense('3_Dense', 96, 64, 'Identity', { bias: false }),
  },
};

const crossEncoder = (keys) => ({ 'config_sentence_transformers.json': { model_type: 'CrossEncoder', ...keys } });

export const RERANKERS = {
  ...Object.fromEntries(Object.keys(CLASSES).map((type) => [type, classifier(type)])),
  'an odd room, and logits': classifier('bert', {
    'tokenizer_config.json': { model_max_length: 24 },
    'config.json': { sbert_ce_default_activation_function: torch('Identity') },
  }),
  'an even room, cut from the left': classifier('xlm-roberta', {
    'tokenizer_config.json': { model_max_length: 24, truncation_side: 'left' },
    'config.json': { sentence_transformers: { activation_fn: torch('Tanh') } },
  }),
  'a tokenizer that gives no types': classifier('bert', {
    'tokenizer_config.json': { model_input_names: ['input_ids', 'attention_mask'] },
  }),
  "the post-processor's pair": classifier('bert', {
    'tokenizer_config.json': {
      ...{ tokenizer_class: 'PreTrainedTokenizerFast', pad_token: '[PAD]' },
      model_input_names: ['input_ids', 'token_type_ids', 'attention_mask'],
    },
  }),
  'saved by CrossEncoder': classifier('roberta', {
    ...withModules(),
    ...crossEncoder({ activation_fn: torch('Identity'), prompts: { a: 'fed: ' }, default_prompt_name: 'a' }),
    'sentence_bert_config.json': { transformer_task: 'sequence-classification', ...output('logits', 'scores') },
  }),
  'a pooling and a Dense': {
    ...encoder('bert', { ...pooled({}, 'Dense'), ...crossEncoder() }),
    ...dense('2_Dense', 32, 1, 'Identity', { module_output_name: 'scores' }),
  },
};

const CUT = { truncate: true };

/** In the form of embedders-expected.py. */
export const embedded = (embedder, texts = TEXTS) => embedder.embed(texts, CUT);
export const scored = (reranker, queries = QUERIES, texts = [...TEXTS, '']) =>
  Promise.all(queries.map((query) => reranker.score(query, texts, CUT)));
