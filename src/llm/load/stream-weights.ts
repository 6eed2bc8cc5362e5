import type { Kernels, PackedMatrix } from '../../core/index.js';
import { RowReader, storedBytesOf, type StoredRows, type StoredTensor } from '../../formats/tensors/stored-tensor.js';
import { Pacer } from '../pacer.js';
import { quantizeRows } from '../quantize.js';
import type { Resources } from '../resources.js';
import type { Weight } from '../weights.js';
import type { RopeDivisors } from './gguf-rope.js';
import { HeldParts } from './held-parts.js';
import type { OpenModel } from './open.js';
import type { LoadOptions } from './options.js';
import type { PlannedMatrix } from './plan.js';

/** A matrix is read in slabs of about this many values, so loading needs little memory beyond the result. */
const SLAB_VALUES = 2 ** 18;
const SLAB_ROW_MULTIPLE = 16;

/** Reads the file once, from front to back. What it makes resident goes into `resources`, also if it then fails. */
export async function streamWeights(
  nk: Kernels,
  { file, tensors }: OpenModel,
  matrices: readonly PlannedMatrix[],
  resources: Resources,
  { onProgress, signal }: LoadOptions,
): Promise<{ weights: Weight[]; divisors: RopeDivisors }> {
  const used = new Set([...[...matrices, ...tensors.vectors].map(({ tensor }) => tensor), ...tensors.padding]);
  const divisorTensors = Object.entries(tensors.ropeDivisors);
  for (const [, tensor] of divisorTensors) used.add(tensor);
  // What is read: plain tensors, and the parts of a checkpoint's matrices, each with the matrices that wait for it.
  const reads = new Map<StoredTensor, StoredTensor[]>();
  for (const tensor of used) {
    for (const part of tensor.joined?.parts ?? [tensor]) reads.set(part, [...(reads.get(part) ?? []), tensor]);
  }
  const total = [...reads.keys()].reduce((sum, tensor) => sum + storedBytesOf(tensor), 0);
  const [reader, pacer, held] = [new RowReader(nk), new Pacer(), new HeldParts(nk)];
  const weights: Weight[] = [];
  const divisors: RopeDivisors = {};
  let loaded = 0;

  async function advance({ name }: StoredTensor, bytes: number): Promise<void> {
    loaded += bytes;
    if (bytes > 0) onProgress?.({ loaded, total, name });
    if (pacer.due) await pacer.pause();
    signal?.throwIfAborted();
  }

  async function packMatrices(tensor: StoredTensor, read: (first: number, rows: number) => Promise<StoredRows>) {
    const copies = matrices.filter((matrix) => matrix.tensor === tensor);
    const slabRows = Math.ceil(SLAB_VALUES / tensor.cols / SLAB_ROW_MULTIPLE) * SLAB_ROW_MULTIPLE;
    const handles: PackedMatrix[] = [];
    for (let row = 0; row < tensor.rows; row += slabRows) {
      const slab = await read(row, Math.min(slabRows, tensor.rows - row));
      copies.forEach(({ quantization }, i) => {
        const rows = quantization ? quantizeRows(nk, reader.widen(slab), tensor.cols, quantization) : slab;
        if (row === 0) handles[i] = resources.add(nk.pack(rows, { totalRows: tensor.rows }));
        else handles[i].setRows(rows, row);
      });
    }
    weights.push(...copies.flatMap((copy, i) => copy.weights.map((info) => ({ ...info, handle: handles[i] }))));
  }

  async function readPlain(tensor: StoredTensor): Promise<void> {
    async function read(firstRow: number, rows: number): Promise<StoredRows> {
      const slab = await reader.read(tensor, firstRow, rows);
      await advance(tensor, rows * tensor.rowBytes!);
      return slab;
    }
    if (matrices.some((matrix) => matrix.tensor === tensor)) return packMatrices(tensor, read);
    const values = reader.widen(await read(0, 1));
    if (tensors.padding.includes(tensor) && values.some((value) => value !== 0))
      throw new Error(`tensor ${tensor.name} is not zeros, but has no place in the model that the header describes`);
    const vector = tensors.vectors.find((match) => match.tensor === tensor);
    if (vector?.shift) values.set(values.map((value) => value + vector.shift!));
    if (vector) weights.push({ ...vector.info, handle: resources.add(nk.tensor(values)) });
    for (const [use, stored] of divisorTensors)
      if (stored === tensor) divisors[use as keyof RopeDivisors] = values.slice();
  }

  /** `owners` are one matrix, or the pieces of a fused one. */
  async function readPart(part: StoredTensor, owners: StoredTensor[]): Promise<void> {
    await held.read(part, (bytes) => advance(part, bytes));
    const { parts, layer } = owners[0].joined!;
    if (!parts.every((other) => held.has(other))) return;
    const readRows = layer!.open(held.bytesOf);
    for (const owner of owners) {
      await packMatrices(owner, (first, rows) =>
        advance(owner, 0).then(() => readRows(owner.joined!.firstRow + first, rows)),
      );
    }
    held.free(parts);
  }

  const fileOrder = (a: StoredTensor, b: StoredTensor) =>
    file.sources.indexOf(a.source) - file.sources.indexOf(b.source) || a.offset - b.offset;
  try {
    for (const tensor of [...reads.keys()].sort(fileOrder)) {
      await (used.has(tensor) ? readPlain(tensor) : readPart(tensor, reads.get(tensor)!));
    }
  } finally {
    held.free();
  }
  const order = new Map([...tensors.matrices, ...tensors.vectors].map(({ info }, i) => [info.name, i]));
  return { weights: weights.sort((a, b) => order.get(a.name)! - order.get(b.name)!), divisors };
}
