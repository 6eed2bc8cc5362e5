// A model's settings and tensors, whatever its architecture, for an engine of one's own.
import { checkInteger, checkOptions, wrongType } from '../../common/arguments.js';
import { createKernels, type Kernels } from '../../core/index.js';
import { type ModelSource, withLocation } from '../../sources/locate.js';
import { readOptionalJson } from '../../sources/sniff.js';
import { checkSourceOptions, SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { RowReader, type StoredRows, type StoredTensor } from './stored-tensor.js';
import { WeightFile } from './weight-file.js';

/** Its rows run along its last dimension. Each read gives an array of its own, by default of all the rows. */
export interface ModelTensor extends Readonly<Pick<StoredTensor, 'name' | 'type' | 'shape' | 'rows' | 'cols'>> {
  /** As the file has them, and as `pack` takes them. */
  read(firstRow?: number, rows?: number): Promise<StoredRows>;
  floats(firstRow?: number, rows?: number): Promise<Float32Array>;
}

export interface ModelContents {
  format: 'gguf' | 'safetensors';
  /** A GGUF file's metadata, or the config.json beside safetensors. Empty if there is none. */
  config: Record<string, unknown>;
  /** By name, in the order of their bytes. Reading in this order takes the fewest requests. */
  tensors: ReadonlyMap<string, ModelTensor>;
}

export interface ReadModelOptions extends SourceOptions {
  /** They turn halves and blocks into floats. By default it makes its own, and disposes them. */
  kernels?: Kernels;
}

/** Reads rows for callers who may ask for several at once, which a download cannot serve. */
class ReadQueue {
  private isOpen = true;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly kernels: Kernels,
    private readonly signal: AbortSignal | undefined,
  ) {}

  expose(tensor: StoredTensor): ModelTensor {
    const { name, type, shape, rows, cols } = tensor;
    const read = (firstRow?: number, count?: number) => this.read(tensor, firstRow, count);
    const floats = async (firstRow?: number, count?: number) =>
      new RowReader(this.kernels).widen(await read(firstRow, count));
    return { name, type, shape: [...shape], rows, cols, read, floats };
  }

  /** Resolves when no read is under way. */
  async close(): Promise<void> {
    this.isOpen = false;
    await this.last;
  }

  private async read(tensor: StoredTensor, firstRow = 0, rows = tensor.rows - firstRow): Promise<StoredRows> {
    checkInteger('rows', rows, 0, tensor.rows - checkInteger('firstRow', firstRow, 0, tensor.rows));
    const result = this.last.then(() => {
      this.signal?.throwIfAborted();
      if (!this.isOpen) throw new TypeError(`${tensor.name} must be read before the function given to readModel ends`);
      return new RowReader(this.kernels).read(tensor, firstRow, rows);
    });
    this.last = result.catch(() => {});
    return result;
  }
}

/**
 * Opens any source of `loadModel`, and resolves to what `use` gives once the files have proved sound. If a download turns
 * out damaged, or changes on its server, `use` is called again. A result that is then dropped has its `dispose` called.
 */
export async function readModel<Result>(
  source: ModelSource,
  use: (contents: ModelContents) => Result | Promise<Result>,
  options: ReadModelOptions = {},
): Promise<Result> {
  if (typeof use !== 'function') throw wrongType('use', 'a function', use);
  const { kernels: given, signal } = checkOptions(options, ['kernels', ...SOURCE_OPTION_KEYS]);
  checkSourceOptions(options);
  if (given !== undefined && typeof given?.convert !== 'function') {
    throw wrongType('kernels', 'the awaited result of createKernels', given);
  }
  const kernels = given ?? (await createKernels());
  try {
    return await withLocation(source, options, async (location) => {
      const file = await WeightFile.open(location);
      const queue = new ReadQueue(kernels, signal);
      try {
        const { format, metadata } = file;
        const config = format === 'gguf' ? metadata : ((await readOptionalJson(location.folder, 'config.json')) ?? {});
        const tensors = new Map(file.tensors.map((tensor) => [tensor.name, queue.expose(tensor)]));
        return await use({ format, config, tensors });
      } finally {
        await queue.close();
        file.close();
      }
    });
  } finally {
    if (!given) kernels.dispose();
  }
}
