// The list of ggml's types, with the reader of each. src/core/weights/ggml.ts describes their sizes.
import { GgmlBlock } from './block';
import { readIq4Xs } from './iq4-xs';
import { readQ2_K } from './q2-k';
import { readQ3_K } from './q3-k';
import { readMxfp4, readQ4_0, readQ4_1 } from './q4';
import { readQ4_KOrQ5_K } from './q4-k';
import { readQ5_0, readQ5_1 } from './q5';
import { readQ6_K } from './q6-k';
import { readQ8_0 } from './q8';

/** ggml's own numbers. */
// @shared
export const enum GgmlCode {
  Q4_0 = 2,
  Q4_1 = 3,
  Q5_0 = 6,
  Q5_1 = 7,
  Q8_0 = 8,
  Q2_K = 10,
  Q3_K = 11,
  Q4_K = 12,
  Q5_K = 13,
  Q6_K = 14,
  IQ4_NL = 20,
  IQ4_XS = 23,
  MXFP4 = 39,
}

// @inline
export function readBlock(type: GgmlCode, at: usize, block: GgmlBlock): void {
  if (type == GgmlCode.Q4_0 || type == GgmlCode.IQ4_NL) readQ4_0(at, block);
  else if (type == GgmlCode.Q8_0) readQ8_0(at, block);
  else if (type == GgmlCode.Q5_0) readQ5_0(at, block);
  else if (type == GgmlCode.Q4_1) readQ4_1(at, block);
  else if (type == GgmlCode.Q5_1) readQ5_1(at, block);
  else if (type == GgmlCode.MXFP4) readMxfp4(at, block);
  else if (type == GgmlCode.Q2_K) readQ2_K(at, block);
  else if (type == GgmlCode.Q3_K) readQ3_K(at, block);
  else if (type == GgmlCode.Q6_K) readQ6_K(at, block);
  else if (type == GgmlCode.IQ4_XS) readIq4Xs(at, block);
  else readQ4_KOrQ5_K(at, block, type == GgmlCode.Q5_K);
}
