import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { smollm2 } from '../support/models-real.js';
import { LLAMA_3_2_1B, writeShapedGguf } from '../support/models-shaped.js';

const SCRIPT = fileURLToPath(new URL('../../bench/runner/load.js', import.meta.url));

/** The growth of a whole process, so JavaScript's heap and garbage count too. */
async function expectModestPeak(source, options = {}) {
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--expose-gc',
    SCRIPT,
    source,
    JSON.stringify(options),
  ]);
  const { peakBytes, weightBytes, tokenizerBytes, sessionBytes, generated } = JSON.parse(stdout);
  expect(generated).toHaveLength(8);
  expect(peakBytes).toBeGreaterThan(weightBytes);
  expect(peakBytes).toBeLessThan(1.3 * (weightBytes + tokenizerBytes + sessionBytes));
}

it('runs SmolLM2 from Q4_0 within 1.3 times its weights, tokenizer and cache', () => expectModestPeak(smollm2('q4_0')));

it('quantizes SmolLM2 on load within the same', () => expectModestPeak(smollm2(), { quantize: { bits: 4 } }));

it("runs a model of Llama 3.2 1B's shape within the same", async () => {
  const path = join(temporaryFolder(), 'shaped.gguf');
  await writeShapedGguf(path, LLAMA_3_2_1B);
  await expectModestPeak(path);
});
