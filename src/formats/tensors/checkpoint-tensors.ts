// Joins the parts of each matrix of a quantized checkpoint into one tensor, under the name that it has in a float model.
import type { Folder } from '../../sources/byte-source.js';
import { readOptionalJson } from '../../sources/sniff.js';
import { formatOf, settingsIn } from '../checkpoints/all.js';
import { type CheckpointFormat, Parts, type Settings } from '../checkpoints/format.js';
import { holdsCodes, type StoredTensor, storedBytesOf } from './stored-tensor.js';

/** GPTQ and AWQ may keep their settings, or some of them, in a file of their own. */
async function readSettings(folder: Folder): Promise<Settings | undefined> {
  const own = settingsIn((await readOptionalJson(folder, 'config.json')) ?? {});
  if (own && own.quant_method !== 'gptq') return own;
  const gptq = await readOptionalJson(folder, 'quantize_config.json');
  if (own || gptq) return { quant_method: 'gptq', ...gptq, ...own };
  const awq = await readOptionalJson(folder, 'quant_config.json');
  return awq && { quant_method: 'awq', bits: awq.w_bit, group_size: awq.q_group_size, ...awq };
}

function join(
  format: CheckpointFormat,
  settings: Settings,
  partsWith: (shape?: readonly number[]) => Parts,
  codes: StoredTensor,
  shape?: readonly number[],
): StoredTensor {
  const taken = partsWith(shape);
  const layer = format.layerOf(taken, settings);
  const parts = [...taken.taken] as StoredTensor[];
  const name = `${taken.stem}weight`;
  const withShape = (wanted: readonly number[]) => join(format, settings, partsWith, codes, wanted);
  if (!layer) return { ...codes, name, type: format.method, joined: { parts, firstRow: 0, withShape } };
  const { type, rows, cols } = layer;
  const rowBytes = parts.reduce((sum, part) => sum + storedBytesOf(part), 0) / rows;
  return {
    ...codes,
    name,
    type,
    shape: [rows, cols],
    rows,
    cols,
    rowBytes,
    joined: { parts, firstRow: 0, withShape, layer },
  };
}

/** Tensors that are no such checkpoint's come back as they are. */
export async function joinCheckpoint(
  tensors: StoredTensor[],
  metadata: Record<string, string>,
  folder: Folder,
): Promise<StoredTensor[]> {
  const settings = tensors.some(holdsCodes) ? await readSettings(folder) : undefined;
  if (!settings) return tensors;
  const format = formatOf(settings);
  const byName = new Map(tensors.map((tensor) => [tensor.name, tensor]));
  const replaced = new Map<StoredTensor, StoredTensor[]>();
  for (const codes of tensors) {
    const ending = format.codesEnding(codes);
    if (!ending) continue;
    const stem = codes.name.slice(0, -ending.length);
    const matrix = join(format, settings, (shape) => new Parts(stem, byName, metadata, shape), codes);
    for (const part of matrix.joined!.parts) replaced.set(part, part === codes ? [matrix] : []);
    const bias = byName.get(`${stem}bias`);
    if (bias && format.padsBiases) replaced.set(bias, [{ ...bias, mayBePadding: true }]);
  }
  return tensors.flatMap((tensor) => replaced.get(tensor) ?? tensor);
}
