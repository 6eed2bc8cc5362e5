// The library's errors speak of options and environment variables. These say what someone on the page can do.
import { ContextFullError, SourceError, type SourceErrorCode } from '../../llm/index.js';

import { asSentence } from '../sentence.js';

const BY_HAND = 'download the file yourself and choose it here';

const ADVICE: Partial<Record<SourceErrorCode, (file: string, message: string) => string>> = {
  missing: (file) =>
    `There is nothing at ${file}. Check the spelling: a model is a .gguf file, or a folder with config.json.`,
  denied: (file) =>
    `The server refused ${file}: the name is wrong, or the model is private or gated. This page cannot log in, so ${BY_HAND}.`,
  cors: (_, message) => `${asSentence(message)} Or ${BY_HAND}.`,
  unreachable: (file) =>
    `Could not reach ${file}. Check the address and your connection, and that its server allows other sites (CORS).`,
  stalled: (file) => `The download of ${file} stalled. Check your connection and load it again.`,
  'no-scheme': (file) => `${file} has no scheme. If it is a URL, put https:// or http:// in front of it.`,
  'web-page': (file) => `${file} is a web page, not a model. Use the file's own download link.`,
};

/** The library's names for things, and the page's. */
const PAGE_WORDS: [RegExp, string][] = [
  [/: use loadEmbedder.*/, ', so it cannot chat. Choose a model that writes text'],
  [
    /quantize it, shorten the context, or lower cacheBits/,
    'in the settings, choose fewer bits for the weights or the KV cache, or a shorter context',
  ],
  [/\bcontextLength\b/g, 'the context'],
  [/\bcacheBits\b/g, "the KV cache's bits"],
  [/\bmaxTokens\b/g, '"Most tokens"'],
];

/** `source` is that of a load. */
export function explainFailure(error: Error, source?: string | File[]): string {
  if (error instanceof ContextFullError) {
    const remedy = 'Shorten it, or load the model with a longer context.';
    return `This message needs ${error.needed} tokens, and the context holds ${error.contextLength}. ${remedy}`;
  }
  if (error instanceof SourceError && error.code === 'missing' && Array.isArray(source)) {
    return `${error.file} is not among the files that you chose. Choose a GGUF file with any other parts of it, or all the files of a folder at once.`;
  }
  const advice = error instanceof SourceError && ADVICE[error.code]?.(error.file, error.message);
  return advice || asSentence(PAGE_WORDS.reduce((text, words) => text.replace(...words), error.message));
}

export function explainNoTokenizer(problem: string, source: string | File[]): string {
  const remedy = typeof source === 'string' ? '' : ' For a folder, choose all of its files at once.';
  return `This model has no tokenizer to read text with: ${problem}.${remedy}`;
}
