// The library's errors speak of options and environment variables. These say what someone on the page can do.
import { ContextFullError, SourceError, type SourceErrorCode } from '../../llm/index.js';

import { asSentence } from '../sentence.js';

const BY_HAND = 'download the file yourself and choose it here';

const ADVICE: Partial<Record<SourceErrorCode, (file: string) => string>> = {
  missing: (file) =>
    `There is nothing at ${file}. Check the spelling: a model is a .gguf file, or a folder with config.json.`,
  denied: (file) =>
    `The server refused ${file}: the name is wrong, or the model is private or gated. This page cannot log in, so ${BY_HAND}.`,
  cors: (file) => `The server of ${file} does not let other sites read it (CORS). Use one that does, or ${BY_HAND}.`,
  unreachable: (file) =>
    `Could not reach ${file}. Check the address and your connection, and that its server allows other sites (CORS).`,
  stalled: (file) => `The download of ${file} stalled. Check your connection and load it again.`,
  'no-scheme': (file) => `${file} has no scheme. If it is a URL, put https:// or http:// in front of it.`,
  'web-page': (file) => `${file} is a web page, not a model. Use the file's own download link.`,
};

export function explainFailure(error: Error): string {
  if (error instanceof ContextFullError) {
    const remedy = 'Shorten it, or load the model with a longer context.';
    return `This message needs ${error.needed} tokens, and the context holds ${error.contextLength}. ${remedy}`;
  }
  const advice = error instanceof SourceError && ADVICE[error.code]?.(error.file);
  return advice || asSentence(error.message);
}

export function explainNoTokenizer(problem: string, source: string | File[]): string {
  const remedy = typeof source === 'string' ? '' : ' For a folder, choose all of its files at once.';
  return `This model has no tokenizer to read text with: ${problem}.${remedy}`;
}
