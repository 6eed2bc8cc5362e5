import type { Calls } from '../backend.js';
import { matmul } from '../operations/matmul.js';
import { isQuantized } from '../operations/weights.js';
import type { Mistakes } from './mistake.js';
import { otherDialects } from './qparams.js';
import { misreadings } from './weights.js';

type Args = Calls['matmul'];

const withoutColumnsFrom = (end: number, ...[x, w, options]: Args) =>
  end < w.cols &&
  matmul(
    x.map((value, i) => (i % w.cols < end ? value : 0)),
    w,
    options,
  );

const droppedRemainders = Object.fromEntries(
  [2, 4, 8, 16].map((step) => [
    `dropped tail: columns past the last multiple of ${step} are left out`,
    (...[x, w, options]: Args) => withoutColumnsFrom(w.cols - (w.cols % step), x, w, options),
  ]),
);

export const matmulMistakes: Mistakes<'matmul'> = {
  'dropped bias': (x, w, options) => options.bias && matmul(x, w, { ...options, bias: undefined }),
  ...misreadings<Args>(
    (_, w) => w,
    (q, x, _, options) => matmul(x, q, options),
  ),
  ...droppedRemainders,
  'the padding of the last block is multiplied with the next row of x': (x, w, options) => {
    if (!isQuantized(w) || w.groupIndex) return false;
    const cols = Math.ceil(w.cols / w.blockSize) * w.blockSize;
    const length = (x.length / w.cols) * cols;
    const overrun = Float32Array.from({ length }, (_, i) => x[Math.floor(i / cols) * w.cols + (i % cols)] ?? 0);
    return matmul(overrun, { ...w, cols }, options);
  },
  'the activations are not quantized': (x, w, { activations, bias }) => activations !== 'f32' && matmul(x, w, { bias }),
  'the activations are quantized per block': (x, w, { bias }) =>
    isQuantized(w) && !w.groupIndex && matmul(x, w, { bias, activations: 'int8-block' }),
  'the activations are quantized per row': (x, w, { activations, bias }) =>
    activations !== 'int8-row' && isQuantized(w) && !w.groupIndex && matmul(x, w, { bias, activations: 'int8-row' }),
  ...otherDialects<Args>(
    (dialect, x, w, options) => options.activations === 'int8-row' && matmul(x, w, { ...options, dialect }),
  ),
};
