import { checkChoice, checkInteger, checkOptions, wrongType } from '../../common/arguments.js';
import type { Activations, CacheBits, Kernels } from '../../core/index.js';
import { checkCacheBits } from '../../encodings/cache-widths.js';
import { checkSourceOptions, SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { checkQuantizeSetting, type QuantizeSetting } from '../quantize-setting.js';

export interface LoadProgress {
  /** Bytes of the file's tensors. */
  loaded: number;
  total: number;
  /** The tensor being read, as the file names it. */
  name: string;
}

export interface LoadOptions extends SourceOptions {
  /** By default the model makes its own, on one thread, and disposes them. */
  kernels?: Kernels;
  /** The tokens that a session holds: by default 2048, or the model's maximum if that is less. */
  contextLength?: number;
  /** The most tokens in one pass: 128 by default. */
  chunkLength?: number;
  /** The width of the KV cache: 32 by default. 16 and 8 are smaller and quicker, and round the keys and values. */
  cacheBits?: CacheBits;
  /** Without it, weights stay as the file has them. */
  quantize?: QuantizeSetting;
  /** For quantized layers: 'int8-block' by default. */
  activations?: Activations;
  onProgress?: (progress: LoadProgress) => void;
}

const MAX_CHUNK_LENGTH = 2 ** 16;

export function checkLoadOptions(options: LoadOptions): void {
  const { kernels, contextLength, chunkLength, cacheBits, quantize, activations, onProgress } = checkOptions(options, [
    'kernels',
    'contextLength',
    'chunkLength',
    'cacheBits',
    'quantize',
    'activations',
    'onProgress',
    ...SOURCE_OPTION_KEYS,
  ]);
  if (kernels !== undefined && typeof kernels?.matmul !== 'function') {
    throw wrongType('kernels', 'the awaited result of createKernels', kernels);
  }
  if (contextLength !== undefined) checkInteger('contextLength', contextLength, 1);
  if (chunkLength !== undefined) checkInteger('chunkLength', chunkLength, 1, MAX_CHUNK_LENGTH);
  if (cacheBits !== undefined) checkCacheBits('cacheBits', cacheBits);
  checkQuantizeSetting(quantize);
  if (activations !== undefined) checkChoice('activations', activations, ['f32', 'int8-block', 'int8-row']);
  if (onProgress !== undefined && typeof onProgress !== 'function') {
    throw wrongType('onProgress', 'a function', onProgress);
  }
  checkSourceOptions(options);
}
