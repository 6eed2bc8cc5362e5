import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { QUANTIZER_TYPES } from '../../src/encodings/ggml-encodings.ts';
import { nk, temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { stories260k, tool } from '../support/models-real.js';

const DEQUANTIZE = `
import gguf, numpy, sys
for name in sys.argv[1:]:
    gguf.quants.dequantize(numpy.fromfile(name, "u1"), gguf.GGMLQuantizationType[name]).tofile(name + ".f32")`;

test('the gguf package reads every type as weights near those that were given', () => {
  const cwd = temporaryFolder();
  const w = new Random(1).floats(8 * 512);
  for (const ggmlType of QUANTIZER_TYPES)
    writeFileSync(join(cwd, ggmlType), nk.quantizeGgml(w, { ggmlType, cols: 512 }));
  execFileSync(tool('python'), ['-c', DEQUANTIZE, ...QUANTIZER_TYPES], { cwd });
  for (const type of QUANTIZER_TYPES) {
    const read = new Float32Array(new Uint8Array(readFileSync(join(cwd, `${type}.f32`))).buffer);
    const error = Math.sqrt(w.reduce((sum, value, i) => sum + (value - read[i]) ** 2, 0) / w.length);
    // Rounding values that are uniform in ±1 to 2^bits even levels leaves an error of 2^-bits / √3.
    expect(error * 2 ** /\d/.exec(type) * Math.sqrt(3), type).toBeLessThan(1.1);
  }
});

test.each([
  ['--type', 'Q8_0'],
  ['--budget', '0.3MB'],
])('llama.cpp tells a story with what quantize %s %s writes', async (...choice) => {
  const out = join(temporaryFolder(), 'out.gguf');
  const model = join(stories260k(), 'stories260k-f32.gguf');
  const { code, stderr } = await nibblekit(['quantize', '--model', model, ...choice, '--out', out]);
  expect(code, stderr).toBe(0);
  // llama-completion prints from another thread, and may exit before its last tokens are out.
  const flags = ['-m', out, '-n', '8', 'Once upon a time'];
  expect(execFileSync(tool('llama-simple'), flags, { encoding: 'utf8', stdio: 'pipe' })).toContain(
    'Once upon a time, there was a little girl',
  );
});
