import { blobFolder } from '../../src/sources/byte-source.js';
import { ChatTemplate } from '../../src/text/chat/templates.js';
import { readHubVocabulary } from '../../src/text/hub-vocabulary.js';
import { TextCodec } from '../../src/text/codec.js';

export const vocabularyOf = (files) =>
  readHubVocabulary(
    blobFolder(new Map(Object.entries(files).map(([name, contents]) => [name, new Blob([contents])])), 'the folder'),
    JSON.parse(files['config.json']),
  );

/** In the form of text-expected.py. */
export async function tokenized(files, texts) {
  const vocabulary = await vocabularyOf(files);
  const codec = new TextCodec(vocabulary);
  return { ids: texts.map((text) => codec.encode(text).join(' ')), named: vocabulary.namedTokens };
}

/** With LlamaTokenizer's named tokens. Null where the template fails. */
export function rendered(source, messages, variables) {
  try {
    return new ChatTemplate(source, { bos_token: '<s>', eos_token: '</s>', unk_token: '<unk>' }).render(
      messages,
      variables,
    );
  } catch {
    return null;
  }
}
