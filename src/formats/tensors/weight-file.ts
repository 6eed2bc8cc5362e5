import { parseGgufShardFilename } from '@huggingface/gguf';
import { parseSafetensorsHeader, SAFETENSORS_PREFIX_BYTES, safetensorsHeaderEnd } from '../safetensors.js';
import { readBytes, type ByteSource, type Folder } from '../../sources/byte-source.js';
import { RUN_ONNX } from '../onnx/advice.js';
import { readGgufHeader, type GgufMetadata } from '../gguf/header.js';
import { locate, type Location, type ModelSource } from '../../sources/locate.js';
import { isGguf, readOptionalJson, readStart } from '../../sources/sniff.js';
import { MissingFileError, SourceError } from '../../sources/source-error.js';
import type { SourceOptions } from '../../sources/source-options.js';
import { joinCheckpoint } from './checkpoint-tensors.js';
import { storedTensor, type StoredTensor } from './stored-tensor.js';
import { checkLayout } from './tensor-layout.js';

export const SINGLE_SAFETENSORS = 'model.safetensors';
export const SAFETENSORS_INDEX = 'model.safetensors.index.json';

/** The headers of a model's weights: one GGUF or safetensors file, or all of its shards. */
export class WeightFile {
  format: 'gguf' | 'safetensors' = 'safetensors';
  /** Empty for safetensors. */
  metadata: GgufMetadata = {};
  /** In the order of their bytes. Reading in this order takes the fewest requests. */
  tensors: StoredTensor[] = [];
  /** The files that hold or index the weights, named within their folder. */
  readonly fileNames: string[] = [];
  readonly sources: ByteSource[] = [];
  /** The `__metadata__` of every safetensors shard. */
  private readonly notes: Record<string, string> = {};

  static async open({ folder, file }: Location): Promise<WeightFile> {
    const weights = new WeightFile();
    try {
      if (file) {
        await weights.add(file.name, await file.open());
        await weights.addGgufShards(folder, file.name);
      } else {
        await weights.addFolder(folder);
      }
      if (weights.format !== 'gguf') weights.tensors = await joinCheckpoint(weights.tensors, weights.notes, folder);
      return weights;
    } catch (error) {
      weights.close();
      throw error;
    }
  }

  /** Ends any download that is under way. */
  close(): void {
    for (const source of this.sources) source.close();
  }

  private async add(name: string, source: ByteSource): Promise<void> {
    this.sources.push(source);
    const start = await readStart(source);
    if (isGguf(start)) {
      const { metadata, tensors } = await readGgufHeader(source, start);
      this.format = 'gguf';
      this.metadata = { ...metadata, ...this.metadata };
      this.tensors = this.tensors.concat(tensors);
    } else if (start[SAFETENSORS_PREFIX_BYTES] === '{'.charCodeAt(0) || name.endsWith('.safetensors')) {
      const { metadata, tensors } = await readSafetensorsHeader(source, start);
      Object.assign(this.notes, metadata);
      this.tensors = this.tensors.concat(tensors);
    } else {
      const onnx = /\.onnx$/i.test(name) ? `, but an ONNX model: ${RUN_ONNX}` : '';
      throw new Error(`${source.label} is neither a GGUF nor a safetensors file${onnx}`);
    }
    // With several shards, a response left open would time out before its turn.
    if (this.fileNames.length > 0) this.close();
    this.fileNames.push(name);
  }

  private async addGgufShards(folder: Folder, name: string): Promise<void> {
    const count = Number(this.metadata['split.count'] ?? 1);
    if (!(count > 1)) return;
    const parts = parseGgufShardFilename(name);
    if (!parts || Number(parts.shard) !== 1) {
      throw new Error(`${name} is one of ${count} parts of a GGUF model; give the one whose name has "-00001-of-"`);
    }
    for (let shard = 2; shard <= count; shard++) {
      const sibling = `${parts.prefix}-${String(shard).padStart(5, '0')}-of-${parts.total}.gguf`;
      await this.add(sibling, await folder.open(sibling));
    }
  }

  private async addFolder(folder: Folder): Promise<void> {
    try {
      await this.add(SINGLE_SAFETENSORS, await folder.open(SINGLE_SAFETENSORS));
    } catch (error) {
      if (!(error instanceof MissingFileError)) throw error;
      const index = await readOptionalJson(folder, SAFETENSORS_INDEX);
      if (!index)
        throw new SourceError(error.code, error.file, `${error.message}, and there is no ${SAFETENSORS_INDEX} either`);
      this.fileNames.push(SAFETENSORS_INDEX);
      for (const name of shardNames(index.weight_map, folder)) await this.add(name, await folder.open(name));
    }
  }
}

function shardNames(weightMap: unknown, folder: Folder): string[] {
  const names = [...new Set<unknown>(Object.values(weightMap ?? {}))];
  // The index comes with the model, so it may name nothing outside the model's folder.
  const isPlain = (name: unknown): name is string => typeof name === 'string' && /^\w[\w.-]*$/.test(name);
  if (names.length === 0 || !names.every(isPlain)) {
    throw new Error(`${SAFETENSORS_INDEX} in ${folder.label} must have a weight_map that names files beside it`);
  }
  return names.sort();
}

async function readSafetensorsHeader(source: ByteSource, start: Uint8Array) {
  const rest = await readBytes(source, start.length, safetensorsHeaderEnd(start, source.label) - start.length);
  const header = new Uint8Array(start.length + rest.length);
  header.set(start);
  header.set(rest, start.length);
  const { metadata, tensors } = parseSafetensorsHeader(header, source.label, source.size);
  const dataStart = safetensorsHeaderEnd(start, source.label);
  checkLayout(source.label, tensors, dataStart);
  const excess = source.size - tensors.reduce((end, { byteLength }) => end + byteLength, dataStart);
  if (excess > 0 && excess < Infinity)
    throw new Error(`${source.label} is damaged: it has ${excess} bytes after its last tensor`);
  const stored = tensors.map(({ name, dtype, shape, offset }) =>
    storedTensor({ name, type: dtype, shape, source, offset }),
  );
  return { metadata, tensors: stored };
}

/** Opens the weights alone, whatever their architecture, and adds nothing to a cache. Close the result when done. */
export async function openWeights(source: ModelSource, options?: SourceOptions): Promise<WeightFile> {
  return WeightFile.open(await locate(source, options));
}
