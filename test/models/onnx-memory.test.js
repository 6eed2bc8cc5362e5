import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { ROOT } from '../support/examples.js';
import { serveFolder } from '../support/site.js';
import { exported } from './onnx-support.js';

const site = await serveFolder(exported());
afterAll(site.close);

// The first has its weights in a data file, and the second in the model's own.
const FILES = ['smollm2/onnx/model_q4.onnx', 'minilm/onnx/model.onnx'];

test.each(FILES.flatMap((file) => [exported(file), site.url + file]))(
  'the whole process grows by less than 1.3 times the weights of %s, and the outputs',
  async (source) => {
    const { stdout } = await promisify(execFile)(process.execPath, [
      '--expose-gc',
      join(ROOT, 'bench/onnx/load.js'),
      source,
    ]);
    const { peakBytes, weightBytes, outputBytes } = JSON.parse(stdout);
    expect(peakBytes).toBeGreaterThan(weightBytes / 2);
    expect(peakBytes).toBeLessThan(1.3 * weightBytes + outputBytes);
  },
);
