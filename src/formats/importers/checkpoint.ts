// One layer of a quantized checkpoint, from tensors that the caller has in hand.
import { checkLength, checkObject, checkOptions, wrongType } from '../../common/arguments.js';
import { formatOf } from '../checkpoints/all.js';
import { type LayerRows, type Part, Parts, type Settings } from '../checkpoints/format.js';
import { countOf } from '../checkpoints/values.js';
import { bitsOf } from '../safetensors.js';

export interface CheckpointTensor {
  /** As safetensors spells it, such as 'I32' or 'F16'. */
  dtype: string;
  shape: readonly number[];
  /** Its bytes, in a typed array of any kind. */
  data: ArrayBufferView;
}

export interface CheckpointLayerOptions {
  /** What the tensors' names begin with, such as 'model.layers.0.mlp.down_proj'. By default they begin with nothing. */
  name?: string;
  /** The file's `__metadata__`, which torchao needs. */
  metadata?: Record<string, string>;
}

/**
 * Weights for `pack` and the reference, with every code, scale and zero point kept. FP8 and bitsandbytes give floats.
 * `config` is the checkpoint's `quantization_config`.
 */
export function importCheckpointLayer(
  config: Settings,
  tensors: Record<string, CheckpointTensor>,
  options: CheckpointLayerOptions = {},
): LayerRows {
  checkObject('config', config);
  checkObject('tensors', tensors);
  const { name, metadata = {} } = checkOptions(options, ['name', 'metadata']);
  const format = formatOf({ quant_method: 'mlx', ...config });
  const headers = Object.entries(tensors).map(([name, { dtype, shape }]): Part => ({
    name,
    type: dtype,
    shape: [...shape],
  }));
  const partsWith = (shape?: number[]) =>
    new Parts(name ? `${name}.` : '', new Map(headers.map((part) => [part.name, part])), metadata, shape);

  function bytesOf(part: Part): Uint8Array {
    const { data } = tensors[part.name];
    if (!ArrayBuffer.isView(data)) throw wrongType(`the data of ${part.name}`, 'a typed array', data);
    checkLength(
      `the bytes of ${part.name}`,
      data.byteLength,
      (countOf(part) * bitsOf(part.type)) / 8,
      'its shape and dtype',
    );
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    return data.byteOffset % 4 === 0 ? bytes : bytes.slice();
  }

  const layer =
    format.layerOf(partsWith(), config) ?? format.layerOf(partsWith(format.shapeOf!(partsWith(), bytesOf)), config)!;
  return layer.open(bytesOf)(0, layer.rows);
}
