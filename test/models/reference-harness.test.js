// The files of `nibblekit cases` against the safetensors library itself, through the example harness.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { nibblekit } from '../support/cli.js';

const HARNESS = fileURLToPath(new URL('../../examples/harness/matmul.py', import.meta.url));

test.each(['f32', 'f16'])('a NumPy harness reads the %s cases, and its outputs pass', async (precision) => {
  const { NIBBLEKIT_MODELS } = process.env;
  expect(NIBBLEKIT_MODELS, 'NIBBLEKIT_MODELS must name the folder that models-setup.sh filled').toBeDefined();
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-harness-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));

  await nibblekit(['cases', '--op', 'matmul', '--precision', precision, '--out', folder]);
  execFileSync(join(NIBBLEKIT_MODELS, 'py/bin/python'), [HARNESS, folder]);
  const { stdout } = await nibblekit(['compare', folder, '--allow-missing', '--format', 'json']);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, precision });
  expect(JSON.parse(stdout).passed).toBeGreaterThan(46);
});
