// How long a prefill chunk can be where attention scores are one buffer of [heads, chunk, context], each of the last two
// padded to a multiple of 4. The rule is that of ExecuTorch's Vulkan backend.
import { checkChoice, checkInteger, checkOptions } from '../common/arguments.js';
import { roundDown, roundUp } from '../common/multiples.js';

export interface AttentionBufferOptions {
  /** Query heads. */
  heads: number;
  /** The longest chunk that is wanted. */
  sequence: number;
  context: number;
  /** The buffer must have fewer elements than this. */
  elementLimit: number;
  /** The default is 4. */
  bytesPerElement?: 2 | 4;
}

export interface AttentionBuffer {
  /** For `loadModel`. */
  chunkLength: number;
  elements: number;
  bytes: number;
}

export function planAttentionBuffer(options: AttentionBufferOptions): AttentionBuffer {
  const {
    heads,
    sequence,
    context,
    elementLimit,
    bytesPerElement = 4,
  } = checkOptions(options, ['heads', 'sequence', 'context', 'elementLimit', 'bytesPerElement']);
  const perToken = checkInteger('heads', heads, 1, 2 ** 16) * roundUp(checkInteger('context', context, 1), 4);
  checkInteger('elementLimit', elementLimit, 1, 2 ** 50);
  const fits = perToken * roundUp(checkInteger('sequence', sequence, 1), 4) < elementLimit;
  const chunkLength = fits ? sequence : roundDown(Math.max(Math.floor(elementLimit / perToken) - 1, 0), 4);
  if (chunkLength === 0) {
    throw new RangeError(
      `no chunk fits: with ${heads} heads and a context of ${context}, elementLimit must be at least ${5 * perToken}, got ${elementLimit}`,
    );
  }
  const elements = perToken * roundUp(chunkLength, 4);
  return { chunkLength, elements, bytes: elements * checkChoice('bytesPerElement', bytesPerElement, [2, 4]) };
}
