import type { Kernels, PackedMatrix } from '../../core/index.js';
import { RowReader, type StoredRows, type StoredTensor } from '../../formats/tensors/stored-tensor.js';
import { Pacer } from '../pacer.js';
import { quantizeRows } from '../quantize.js';
import type { Resources } from '../resources.js';
import type { Weight } from '../weights.js';
import type { RopeDivisors } from './gguf-rope.js';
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
  const used = new Set([...matrices, ...tensors.vectors].map(({ tensor }) => tensor));
  const divisorTensors = Object.entries(tensors.ropeDivisors);
  for (const [, tensor] of divisorTensors) used.add(tensor);
  const total = [...used].reduce((sum, { rows, rowBytes }) => sum + rows * rowBytes!, 0);
  const [reader, pacer] = [new RowReader(nk), new Pacer()];
  let loaded = 0;

  async function read(tensor: StoredTensor, firstRow: number, rows: number): Promise<StoredRows> {
    if (pacer.due) await pacer.pause();
    const slab = await reader.read(tensor, firstRow, rows);
    loaded += rows * tensor.rowBytes!;
    onProgress?.({ loaded, total, name: tensor.name });
    signal?.throwIfAborted();
    return slab;
  }

  async function readMatrices(tensor: StoredTensor, copies: PlannedMatrix[]): Promise<Weight[]> {
    const slabRows = Math.ceil(SLAB_VALUES / tensor.cols / SLAB_ROW_MULTIPLE) * SLAB_ROW_MULTIPLE;
    const handles: PackedMatrix[] = [];
    for (let row = 0; row < tensor.rows; row += slabRows) {
      const slab = await read(tensor, row, Math.min(slabRows, tensor.rows - row));
      copies.forEach(({ quantization }, i) => {
        const rows = quantization ? quantizeRows(nk, reader.widen(slab), tensor.cols, quantization) : slab;
        if (row === 0) handles[i] = resources.add(nk.pack(rows, { totalRows: tensor.rows }));
        else handles[i].setRows(rows, row);
      });
    }
    return copies.flatMap(({ weights }, i) => weights.map((info) => ({ ...info, handle: handles[i] })));
  }

  const weights: Weight[] = [];
  const divisors: RopeDivisors = {};
  const sources = [...new Set(file.tensors.map(({ source }) => source))];
  const fileOrder = (a: StoredTensor, b: StoredTensor) =>
    sources.indexOf(a.source) - sources.indexOf(b.source) || a.offset - b.offset;
  for (const tensor of [...used].sort(fileOrder)) {
    const copies = matrices.filter((matrix) => matrix.tensor === tensor);
    if (copies.length > 0) {
      weights.push(...(await readMatrices(tensor, copies)));
      continue;
    }
    const values = reader.widen(await read(tensor, 0, 1));
    const vector = tensors.vectors.find((match) => match.tensor === tensor);
    if (vector?.shift) values.set(values.map((value) => value + vector.shift!));
    if (vector) weights.push({ ...vector.info, handle: resources.add(nk.tensor(values)) });
    for (const [use, stored] of divisorTensors)
      if (stored === tensor) divisors[use as keyof RopeDivisors] = values.slice();
  }
  const order = new Map([...tensors.matrices, ...tensors.vectors].map(({ info }, i) => [info.name, i]));
  return { weights: weights.sort((a, b) => order.get(a.name)! - order.get(b.name)!), divisors };
}
