import { describe } from '../../common/arguments.js';
import { type Architecture, NO_ROPE } from '../config.js';
import { DECODERS, ENCODERS } from '../families/all.js';
import type { Family } from '../families/family.js';
import type { Folder } from '../../sources/byte-source.js';
import type { Location } from '../../sources/locate.js';
import { readJson, readOptionalJson, type Json } from '../../sources/sniff.js';
import { MissingFileError, SourceError } from '../../sources/source-error.js';
import { adviseOnOnnx } from '../../formats/onnx/advice.js';
import { SAFETENSORS_INDEX, SINGLE_SAFETENSORS, WeightFile } from '../../formats/tensors/weight-file.js';
import { settingsIn } from '../../formats/checkpoints/all.js';
import { GgufSpecialTokens } from '../../text/gguf-special-tokens.js';
import { ggufVocabulary } from '../../text/gguf-vocabulary.js';
import { readHubVocabulary } from '../../text/hub-vocabulary.js';
import type { Vocabulary } from '../../text/vocabulary.js';
import { Fields, UnsupportedError } from './fields.js';
import { GgufConfig } from './gguf-config.js';
import { HubConfig } from './hub-config.js';
import { MatchedTensors } from './match-tensors.js';
import { folderSampling, ggufSampling, type ModelSampling } from './sampling-defaults.js';

/** A model of which only the headers have been read. Close `file` when done. */
export interface OpenModel {
  /** The file or folder, for messages. */
  label: string;
  file: WeightFile;
  family: Family;
  architecture: Architecture;
  tensors: MatchedTensors;
  sampling: ModelSampling;
  readVocabulary: () => Promise<Vocabulary>;
}

interface Description extends Omit<OpenModel, 'label' | 'file' | 'tensors'> {
  /** The method that config.json names. */
  quantizedBy?: unknown;
}

export const labelOf = ({ folder, file }: Location): string => file?.name || folder.label;

async function readConfig(folder: Folder): Promise<Json> {
  try {
    return await readJson(folder, 'config.json');
  } catch (cause) {
    if (!(cause instanceof MissingFileError)) throw cause;
    const advice = 'a model is a .gguf file, or a folder with config.json and safetensors weights';
    throw new SourceError(cause.code, cause.file, `${cause.message} (${advice})`);
  }
}

function findFamily(families: readonly Family[], list: 'modelTypes' | 'ggufArchitectures', name: string): Family {
  const family = families.find((candidate) => candidate[list].includes(name));
  if (family) return family;
  if (ENCODERS.some((encoder) => encoder[list].includes(name))) {
    throw new UnsupportedError(
      `the architecture ${describe(name)} gives embeddings and no text: use loadEmbedder or loadReranker, or nibblekit embed`,
    );
  }
  const known = families.flatMap((candidate) => candidate[list]).join(', ');
  throw new UnsupportedError(`the architecture ${describe(name)} is not supported, only ${known}`);
}

function describeGguf(file: WeightFile, label: string, families: readonly Family[]): Description {
  const name = new Fields(file.metadata, label).name('general.architecture');
  const family = findFamily(families, 'ggufArchitectures', name);
  const design = family.fromGguf(new GgufConfig(file, label, name));
  const special = new GgufSpecialTokens(file.metadata, design.vocabSize);
  return {
    family,
    architecture: { architecture: family.name, ...design, bosToken: special.id('bos'), eosTokens: special.ends() },
    sampling: ggufSampling(file.metadata),
    readVocabulary: () => Promise.resolve(ggufVocabulary(file.metadata)),
  };
}

async function describeFolder(folder: Folder, families: readonly Family[]): Promise<Description> {
  const label = `config.json of ${folder.label}`;
  const [json, generationJson] = [await readConfig(folder), await readOptionalJson(folder, 'generation_config.json')];
  const config = new HubConfig(json, label);
  const generation = new Fields(generationJson ?? {}, label);
  const family = findFamily(families, 'modelTypes', config.name('model_type'));
  const design = family.fromFolder(config);
  const tokens = (key: string) => [generation, config].flatMap((fields) => fields.tokens(key, design.vocabSize));
  const [bosToken, eosTokens] = [tokens('bos_token_id')[0], [...new Set(tokens('eos_token_id'))]];
  return {
    family,
    architecture: { architecture: family.name, ...design, bosToken, eosTokens },
    sampling: folderSampling(generationJson ?? json),
    readVocabulary: () => readHubVocabulary(folder, json),
    quantizedBy: settingsIn(json)?.quant_method,
  };
}

function checkHeads({ heads, kvHeads, headDim, rope }: Architecture, label: string): void {
  const { rotaryDim } = rope;
  if (heads % kvHeads !== 0)
    throw new Error(`${label} has ${heads} heads, which its ${kvHeads} KV heads do not divide`);
  if (rope !== NO_ROPE && (rotaryDim < 2 || rotaryDim > headDim || rotaryDim % 2 !== 0)) {
    throw new Error(`${label} rotates ${rotaryDim} elements of a head of ${headDim}, which cannot be right`);
  }
}

export async function openModel(location: Location, families = DECODERS): Promise<OpenModel> {
  let file = location.file && (await WeightFile.open(location));
  try {
    const { quantizedBy, ...description } =
      file?.format === 'gguf'
        ? describeGguf(file, labelOf(location), families)
        : await describeFolder(location.folder, families);
    const { family, architecture } = description;
    checkHeads(architecture, labelOf(location));
    if (architecture.isEncoder && family.tensors(architecture).output.lm_head) {
      throw new UnsupportedError(
        'a model with is_causal false or use_bidirectional_attention gives embeddings and no text: use loadEmbedder',
      );
    }
    file ??= await WeightFile.open(location);
    if (quantizedBy && !file.tensors.some(({ joined }) => joined)) {
      throw new UnsupportedError(
        `config.json says quantized by ${describe(quantizedBy)}, but no tensor is in that format`,
      );
    }
    return {
      ...description,
      label: labelOf(location),
      file,
      tensors: new MatchedTensors(architecture, family.tensors(architecture), file),
    };
  } catch (error) {
    file?.close();
    if (!file) await adviseOnOnnx(error, location.folder, [SINGLE_SAFETENSORS, SAFETENSORS_INDEX]);
    throw error;
  }
}
