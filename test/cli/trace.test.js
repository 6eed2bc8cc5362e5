import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { encodeSafetensors } from '../../src/formats/safetensors-writer.js';
import { openTensorFile } from '../../src/tools/cases/tensor-file.js';
import { temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';

it('the commands write a trace, and exit with 1 at a departure or a misnamed step', async () => {
  const folder = writeFiles(temporaryFolder(), hubFiles(tinyModel()));
  const [trace, dump] = ['trace', 'dump'].map((name) => join(folder, name));
  expect((await nibblekit(['trace', '--model', folder, '--prompt', 'ab', '--out', trace])).stdout).toMatch(/2 tokens/);
  writeFileSync(
    dump,
    encodeSafetensors([{ name: 'final_norm', dtype: 'F16', shape: [2, 64], data: new Uint16Array(128) }]),
  );
  expect(await nibblekit(['compare-trace', trace, dump])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^First departure: final_norm/),
  });
  expect((await nibblekit(['compare-trace', dump, trace])).stderr).toMatch(/give the trace first/);

  writeFileSync(
    dump,
    encodeSafetensors(['lm_head', 'logits'].map((name) => ({ name, ...openTensorFile(trace)('lm_head') }))),
  );
  expect((await nibblekit(['compare-trace', trace, dump])).code).toBe(1);
  expect((await nibblekit(['compare-trace', trace, dump, '--ignore', 'logits'])).code).toBe(0);
});
