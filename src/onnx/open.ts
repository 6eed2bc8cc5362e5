// From a source to a graph that is ready to run.
import { tagOf, wrongType } from '../common/arguments.js';
import type { Activations, Kernels } from '../core/index.js';
import { streamModel } from '../formats/onnx/stream.js';
import { blobSource, type ByteSource, type Folder, type Location } from '../sources/byte-source.js';
import { hasDisk, statIfPresent } from '../sources/disk.js';
import { type ModelSource, withLocation } from '../sources/locate.js';
import { MissingFileError } from '../sources/source-error.js';
import type { SourceOptions } from '../sources/source-options.js';
import { fuseGraph } from './fusion/fuse.js';
import { buildGraph, type Model } from './graph/build.js';
import { ModelFiles } from './weights/files.js';
import { loadConstants, loadSmallConstants } from './weights/load.js';
import { Matrices } from './weights/matrices.js';

export type Bytes = Uint8Array | ArrayBufferLike;

/** A data file, by the name that the model has for it. */
export interface ExternalData {
  path: string;
  data: Bytes | Blob;
}

export interface LoadedModel extends Model {
  /** Frees the weights. */
  dispose(): void;
}

const isBytes = (value: unknown): value is Bytes => /^(Uint8Array|(Shared)?ArrayBuffer)$/.test(tagOf(value) ?? '');

function bytesSource(data: Bytes, label: string): ByteSource {
  const bytes = ArrayBuffer.isView(data) ? data : new Uint8Array(data);
  return {
    label,
    size: bytes.length,
    readInto(target, offset) {
      const part = bytes.subarray(offset, offset + target.length);
      target.set(part);
      return Promise.resolve(part.length);
    },
    close() {},
  };
}

/** The given data files, and then those of `folder`. */
function withDataFiles(folder: Folder | undefined, given: readonly ExternalData[]): Folder {
  return {
    label: folder?.label ?? 'externalData',
    async open(name) {
      const data = given.find(({ path }) => path.replace(/^\.\//, '') === name)?.data;
      if (data) return data instanceof Blob ? blobSource(data, name) : bytesSource(data, name);
      if (!folder) throw new MissingFileError(name, `the option externalData has no ${name}`);
      return folder.open(name);
    },
  };
}

export function checkExternalData(given: readonly ExternalData[]): void {
  const isFile = (file: ExternalData) =>
    typeof file?.path === 'string' && (isBytes(file.data) || file.data instanceof Blob);
  if (!Array.isArray(given) || !given.every(isFile))
    throw wrongType('externalData', 'an array of { path, data }, with bytes or a Blob', given);
}

async function isOnThisMachine(source: ModelSource): Promise<boolean> {
  if (typeof source !== 'string' && !(source instanceof URL)) return true;
  return /^file:/i.test(String(source)) || (typeof source === 'string' && hasDisk() && !!(await statIfPresent(source)));
}

export interface Settings {
  nk: Kernels;
  activations: Activations | undefined;
  externalData: readonly ExternalData[];
}

export async function loadModel(
  source: ModelSource | Bytes,
  settings: Settings,
  options: SourceOptions,
): Promise<LoadedModel> {
  async function load({ folder, file }: Partial<Location>, isLocal: boolean): Promise<LoadedModel> {
    if (!file) throw new Error(`${folder!.label} is no ONNX file; name the .onnx file itself`);
    const files = new ModelFiles(withDataFiles(folder, settings.externalData), isLocal, options.signal);
    const handles: { dispose(): void }[] = [];
    const dispose = () => handles.splice(0).forEach((handle) => handle.dispose());
    try {
      const own = await files.add('', await file.open());
      const proto = await streamModel(own);
      await loadSmallConstants(proto.graph!, files);
      const matrices = new Matrices(settings.activations);
      const model = buildGraph(proto, matrices, own.label);
      fuseGraph(model.graph, matrices);
      await loadConstants(model.graph, files, settings.nk, handles);
      return { ...model, dispose };
    } catch (error) {
      dispose();
      throw error;
    } finally {
      files.close();
    }
  }
  if (!isBytes(source))
    return withLocation(source, options, async (location) => load(location, await isOnThisMachine(source)));
  return load({ file: { name: '', open: () => Promise.resolve(bytesSource(source, 'the model')) } }, true);
}
