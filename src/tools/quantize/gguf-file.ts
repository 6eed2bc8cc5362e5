// A float GGUF model on the way to a quantized one: what its headers say, and the bytes of the result.
import { roundUp } from '../../common/multiples.js';
import { encodedRowBytes } from '../../encodings/ggml-encodings.js';
import type { Kernels } from '../../core/index.js';
import { readBytes } from '../../sources/byte-source.js';
import { locate, withLocation } from '../../sources/locate.js';
import type { SourceOptions } from '../../sources/source-options.js';
import { cutOff, type StoredTensor } from '../../formats/tensors/stored-tensor.js';
import type { Recipe } from '../../llm/index.js';
import { openModel, type OpenModel } from '../../llm/load/open.js';
import { type GgmlQuantization, quantizationOf } from '../../llm/quantize.js';
import { recipeRule } from '../../llm/recipe.js';
import { inTurn, type OnProgress } from '../../numerics/progress.js';
import {
  alignmentOf,
  ggufHeader,
  type Metadata,
  paddingAfter,
  readMetadata,
  type TensorInfo,
} from '../../formats/gguf/writer.js';

interface PlannedTensor extends TensorInfo {
  stored: StoredTensor;
  quantization?: GgmlQuantization;
}

export interface FloatFile {
  source: string;
  options: SourceOptions;
}

export interface Layout {
  /** The file's tensor of each matrix, by weight name. */
  tensorNames: Map<string, string>;
  alignment: number;
  /** Of the result, all but its matrices. */
  otherBytes: number;
}

/** Tensors are read and quantized in slabs of about this many values. */
const SLAB_VALUES = 2 ** 20;

async function withGguf<Result>(
  { source, options }: FloatFile,
  reads: 'header' | 'weights',
  use: (model: OpenModel, metadata: Metadata) => Promise<Result> | Result,
) {
  // The weights are read once their hash is checked, since what has been written cannot be taken back.
  const model = await (reads === 'header'
    ? locate(source, options).then(openModel)
    : withLocation(source, options, openModel));
  try {
    const { format, metadata } = model.file;
    if (format !== 'gguf') {
      const advice = "llama.cpp's convert_hf_to_gguf.py makes one from a Hugging Face folder";
      throw new Error(`${source} is not a GGUF file, whose metadata the result needs; ${advice}`);
    }
    if (metadata.version === 1) throw new Error(`${source} is in version 1 of GGUF, which llama.cpp no longer opens`);
    return await use(model, await readMetadata(model.file.sources[0]));
  } finally {
    model.file.close();
  }
}

const unchanged = (stored: StoredTensor): PlannedTensor => ({
  ...stored,
  stored,
  bytes: stored.rows * stored.rowBytes!,
});

function planTensors({ file, tensors: { matrices } }: OpenModel, recipe: Recipe): PlannedTensor[] {
  const rule = recipeRule(
    recipe,
    matrices.map(({ info }) => info),
  );
  return file.tensors.map((stored) => {
    const { name, type, shape, rows, cols } = stored;
    const matrix = matrices.find(({ tensor }) => tensor.name === name);
    const quantization = matrix && (quantizationOf(matrix.info, rule) as GgmlQuantization | undefined);
    if (!quantization)
      return matrix && type === 'F32'
        ? { name, type: 'F16', shape, bytes: 2 * rows * cols, stored }
        : unchanged(stored);
    const { ggmlType } = quantization;
    return { name, type: ggmlType, shape, bytes: rows * encodedRowBytes(ggmlType, cols), stored, quantization };
  });
}

async function readRows(nk: Kernels, { stored, type, quantization }: PlannedTensor, first: number, rows: number) {
  const { source, offset, cols, rowBytes } = stored;
  const bytes = await readBytes(source, offset + first * rowBytes!, rows * rowBytes!);
  if (bytes.length < rows * rowBytes!) throw cutOff(stored);
  if (type === stored.type) return bytes;
  const values =
    stored.type === 'F32'
      ? new Float32Array(bytes.buffer)
      : nk.convert(new Uint16Array(bytes.buffer), { from: stored.type === 'F16' ? 'f16' : 'bf16', to: 'f32' });
  if (quantization) return nk.quantizeGgml(values, { cols, ...quantization });
  return new Uint8Array(nk.convert(values, { from: 'f32', to: 'f16' }).buffer);
}

export const readLayout = (float: FloatFile): Promise<Layout> =>
  withGguf(float, 'header', ({ file, tensors: { matrices } }, metadata) => {
    const tensorNames = new Map(matrices.map(({ info, tensor }) => [info.name, tensor.name]));
    const alignment = alignmentOf(metadata);
    const tensors = file.tensors.map(unchanged);
    const others = tensors.filter(({ name }) => !matrices.some(({ tensor }) => tensor.name === name));
    const headerBytes = ggufHeader(metadata, tensors).length;
    const otherBytes = others.reduce((sum, { bytes }) => sum + roundUp(bytes, alignment), headerBytes);
    return { tensorNames, alignment, otherBytes };
  });

/** Hands `write` the quantized file, piece by piece. */
export const writeGguf = (
  nk: Kernels,
  float: FloatFile,
  recipe: Recipe,
  write: (bytes: Uint8Array) => Promise<void>,
  onProgress: OnProgress | undefined,
): Promise<void> =>
  withGguf(float, 'weights', async (model, metadata) => {
    const tensors = planTensors(model, recipe);
    await write(ggufHeader(metadata, tensors));
    const items = tensors.map((tensor) => ({
      name: `writing ${tensor.name}`,
      cost: tensor.stored.rows * tensor.stored.cols,
      tensor,
    }));
    await inTurn(items, onProgress, async ({ tensor }) => {
      const { rows, cols } = tensor.stored;
      const slab = Math.ceil(SLAB_VALUES / cols);
      for (let row = 0; row < rows; row += slab)
        await write(await readRows(nk, tensor, row, Math.min(slab, rows - row)));
      await write(paddingAfter(metadata, tensor));
    });
  });
