import type { Architecture } from '../config.js';
import { MissingFileError, type Folder } from '../files/byte-source.js';
import type { Location } from '../files/locate.js';
import { readJson, readOptionalJson, type Json } from '../files/sniff.js';
import { WeightFile } from '../files/weight-file.js';
import type { WeightGroup } from '../weights.js';
import { ggufArchitecture } from './gguf-config.js';
import { hubArchitecture } from './hub-config.js';
import { MatchedTensors } from './match-tensors.js';
import { GGUF_NAMES, HUB_NAMES } from './tensor-names.js';

/** A model of which only the headers have been read. Close `file` when done. */
export interface OpenModel {
  file: WeightFile;
  architecture: Architecture;
  tensors: MatchedTensors;
}

export const labelOf = ({ folder, file }: Location): string => file?.name || folder.label;

async function readConfig(folder: Folder): Promise<Json> {
  try {
    return await readJson(folder, 'config.json');
  } catch (cause) {
    if (!(cause instanceof MissingFileError)) throw cause;
    const advice = 'a model is a .gguf file, or a folder with config.json and safetensors weights';
    throw new Error(`${cause.message} (${advice})`, { cause });
  }
}

function promisedBiases({ architecture }: Architecture, config: Json): WeightGroup[] {
  if (architecture === 'qwen2') return ['q', 'k', 'v'];
  const attention = config.attention_bias ? (['q', 'k', 'v', 'o'] as const) : [];
  return [...attention, ...(config.mlp_bias ? (['w1', 'w2', 'w3'] as const) : [])];
}

function checkHeads({ heads, kvHeads, headDim, rope: { rotaryDim } }: Architecture, label: string): void {
  if (heads % kvHeads !== 0)
    throw new Error(`${label} has ${heads} heads, which its ${kvHeads} KV heads do not divide`);
  if (rotaryDim < 2 || rotaryDim > headDim || rotaryDim % 2 !== 0) {
    throw new Error(`${label} rotates ${rotaryDim} elements of a head of ${headDim}, which cannot be right`);
  }
}

export async function openModel(location: Location): Promise<OpenModel> {
  const { folder } = location;
  let file = location.file && (await WeightFile.open(location));
  try {
    const isGguf = file?.format === 'gguf';
    const config = isGguf ? {} : await readConfig(folder);
    const generation = (!isGguf && (await readOptionalJson(folder, 'generation_config.json'))) || {};
    const architecture = isGguf
      ? ggufArchitecture(file!, labelOf(location))
      : hubArchitecture(config, generation, `config.json of ${folder.label}`);
    checkHeads(architecture, labelOf(location));
    file ??= await WeightFile.open(location);
    const biased = promisedBiases(architecture, config);
    const tensors = new MatchedTensors(architecture, isGguf ? GGUF_NAMES : HUB_NAMES, file.tensors, biased);
    return { file, architecture, tensors };
  } catch (error) {
    file?.close();
    throw error;
  }
}
