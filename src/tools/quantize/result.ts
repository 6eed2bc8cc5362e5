// What a written file turns out to be.
import { figure, printable, textTable } from '../../common/table.js';
import { loadFile, scoreFile } from '../../numerics/compare.js';
import { warningFor } from '../../numerics/recipe/choose.js';
import { describeNumber, measurementColumns } from '../../numerics/report/tables.js';
import type { Baseline, Measurement } from '../../numerics/trials.js';
import type { Layout } from './gguf-file.js';
import type { Means, Plan } from './plan.js';

/** Loads what was written, so the figure is that of the file itself. */
export async function scoreWritten(path: string, check: Baseline, { kernels, options }: Means): Promise<Measurement> {
  const file = await loadFile(path, check.logits.ids.length, {
    kernels,
    activations: 'f32',
    onProgress: options.onProgress,
  });
  const { measurement } = await scoreFile(file, path, check, undefined).finally(() => file.dispose());
  if (measurement.meanKL === undefined)
    throw new Error('the quantized model gives logits that are not finite, so no file was written');
  return measurement;
}

export function describeResult(
  { check, weightCount, summary, comparison }: Plan,
  { otherBytes }: Layout,
  file: { name: string; size: number },
  measured: Measurement,
): string {
  const bits = ((8 * (file.size - otherBytes)) / weightCount).toFixed(2);
  const agreement = `${(100 * measured.top1Agreement!).toFixed(1)}%`;
  return [
    ...(comparison ? [`${textTable(measurementColumns().slice(0, 4), comparison)}\n`] : []),
    [summary, ...(comparison ? [] : warningFor(measured))].join(' '),
    `Wrote ${printable(file.name)}: ${figure(file.size / 1e6)} MB, ${bits} bits a weight. On ${check.logits.ids.length} tokens of the ` +
      `check text, its top token is the float model's ${agreement} of the time, and its mean KL is ${describeNumber(measured.meanKL)}.`,
  ].join('\n');
}
