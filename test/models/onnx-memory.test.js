import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../support/examples.js';
import { exported } from './onnx-support.js';

// The first has its weights in a data file, and the second in the model's own.
const FILES = ['smollm2/onnx/model_q4.onnx', 'minilm/onnx/model.onnx'];

test.each(
  FILES.flatMap((file) => [
    [file, []],
    [file, ['--as-download']],
  ]),
)('the whole process grows by less than 1.3 times the weights of %s %j, and the outputs', async (file, flags) => {
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--expose-gc',
    join(ROOT, 'bench/onnx/load.js'),
    exported(file),
    ...flags,
  ]);
  const { peakBytes, weightBytes, outputBytes } = JSON.parse(stdout);
  expect(peakBytes).toBeGreaterThan(weightBytes / 2);
  expect(peakBytes).toBeLessThan(1.3 * weightBytes + outputBytes);
});
