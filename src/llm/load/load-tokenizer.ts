import { checkOptions } from '../../common/arguments.js';
import { openWeights, WeightFile } from '../../formats/tensors/weight-file.js';
import { type Location, type ModelSource, withLocation } from '../../sources/locate.js';
import { readOptionalJson } from '../../sources/sniff.js';
import { checkSourceOptions, SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { TextCodec } from '../../text/codec.js';
import { ggufVocabulary } from '../../text/gguf-vocabulary.js';
import { readHubVocabulary } from '../../text/hub-vocabulary.js';
import type { Vocabulary } from '../../text/vocabulary.js';
import { Tokenizer } from '../tokenizer.js';

/** Such a file stands for the folder that it is in. */
const IN_FOLDER = /\.(json|txt|safetensors|onnx)$/i;
const GGUF_ADDRESS = /\.gguf($|\?)/i;

/** `modelSize` is the count of the embedding's rows, which may be padded past the last token. */
function build(vocabulary: Vocabulary, modelSize?: unknown): Tokenizer {
  if (!vocabulary.definition) throw new Error(`cannot load a tokenizer: ${vocabulary.lack}`);
  const codec = new TextCodec(vocabulary);
  const { size, addedTokens } = codec.tokenizer;
  const least = Math.max(size, Number.isInteger(modelSize) ? (modelSize as number) : 0);
  const vocabSize = [...addedTokens.keys()].reduce((most, id) => Math.max(most, id + 1), least);
  return new Tokenizer(codec, vocabSize);
}

/** Undefined unless it is a GGUF file. */
function fromHeader(file: WeightFile): Tokenizer | undefined {
  file.close();
  return file.format === 'gguf' ? build(ggufVocabulary(file.metadata)) : undefined;
}

async function fromLocation(location: Location): Promise<Tokenizer> {
  const { file, folder } = location;
  const inFile = file && !IN_FOLDER.test(file.name) && fromHeader(await WeightFile.open(location));
  if (inFile) return inFile;
  const config = (await readOptionalJson(folder, 'config.json')) ?? {};
  return build(await readHubVocabulary(folder, config), config.vocab_size);
}

/** A model's tokenizer and chat template, whatever its architecture, and without its weights. */
export async function loadTokenizer(source: ModelSource, options: SourceOptions = {}): Promise<Tokenizer> {
  checkSourceOptions(checkOptions(options, SOURCE_OPTION_KEYS));
  // `withLocation` would download all of a GGUF file, to check its hash.
  const isGguf = (typeof source === 'string' || source instanceof URL) && GGUF_ADDRESS.test(String(source));
  return (isGguf && fromHeader(await openWeights(source, options))) || withLocation(source, options, fromLocation);
}
