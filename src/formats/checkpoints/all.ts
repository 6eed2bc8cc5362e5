import { describe } from '../../common/arguments.js';
import { UnsupportedError } from '../unsupported.js';
import { AWQ } from './awq.js';
import { BITSANDBYTES } from './bitsandbytes.js';
import { COMPRESSED_TENSORS } from './compressed-tensors.js';
import type { CheckpointFormat, Settings } from './format.js';
import { FP8 } from './fp8.js';
import { GPTQ } from './gptq.js';
import { MLX } from './mlx.js';
import { TORCHAO } from './torchao.js';

const FORMATS: readonly CheckpointFormat[] = [GPTQ, AWQ, COMPRESSED_TENSORS, MLX, TORCHAO, FP8, BITSANDBYTES];

/** A config.json's settings, if it has any. MLX has a key of its own, and names no method. */
export function settingsIn({ quantization, quantization_config }: Settings): Settings | undefined {
  const given = [quantization, quantization_config].find((value) => value && Object.keys(value).length > 0);
  return given ? { quant_method: 'mlx', ...given } : undefined;
}

/** Throws UnsupportedError for a method or a variant that is not read. */
export function formatOf(settings: Settings): CheckpointFormat {
  const format = FORMATS.find(({ method }) => method === String(settings.quant_method).toLowerCase());
  if (!format) {
    const known = FORMATS.map(({ method }) => method).join(', ');
    throw new UnsupportedError(
      `weights quantized by ${describe(settings.quant_method)} are not supported, only by ${known}`,
    );
  }
  format.check(settings);
  return format;
}
