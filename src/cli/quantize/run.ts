import { statSync } from 'node:fs';
import { figure } from '../../tools/bench/report.js';
import { printable, textTable } from '../../common/table.js';
import type { QuantizerType } from '../../encodings/ggml-encodings.js';
import type { KernelOptions } from '../../core/index.js';
import { loadFile, scoreFile } from '../../numerics/compare.js';
import type { Budget } from '../../numerics/recipe/budget.js';
import { warningFor } from '../../numerics/recipe/choose.js';
import type { Baseline, Measurement } from '../../numerics/trials.js';
import { describeNumber, measurementColumns } from '../numerics/tables.js';
import { inWorkplace, type Workplace } from '../numerics/workplace.js';
import { readTextFile } from '../text-file.js';
import { readLayout, writeGguf } from './gguf-file.js';
import { planFile } from './plan.js';
import { checkDestination, writeWhole } from './whole-file.js';

export interface QuantizeFlags extends Pick<KernelOptions, 'simd' | 'threads'> {
  model: string;
  out: string;
  type?: QuantizerType;
  pure?: boolean;
  budget?: Budget;
  text?: string;
  ids?: number[];
  calibrationTokens: number;
  probeTokens?: number;
  checkText?: string;
  checkIds?: number[];
  checkTokens?: number;
}

/** Loads what was written, so the figure is that of the file itself. */
async function score(path: string, check: Baseline, { kernels, options }: Workplace): Promise<Measurement> {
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

export async function quantize(flags: QuantizeFlags): Promise<void> {
  const { model, out } = flags;
  if (!flags.type && !flags.budget) throw new Error('give a --type, such as IQ4_NL, or a --budget, such as 100MB');
  const destination = checkDestination(out, model);
  const texts = [
    { text: flags.text === undefined ? undefined : readTextFile(flags.text, 'text'), ids: flags.ids },
    { text: flags.checkText === undefined ? undefined : readTextFile(flags.checkText, 'text'), ids: flags.checkIds },
  ];
  const layout = await readLayout(model);

  await inWorkplace(flags, async (workplace) => {
    const { kernels, options, progress, journal } = workplace;
    const { recipe, check, weightCount, summary, comparison } = await planFile(flags, texts, layout, workplace);
    const measured = await writeWhole(
      destination,
      (write) => writeGguf(kernels, model, recipe, write, options.onProgress),
      (written) => score(written, check, workplace),
    );
    journal.remove();
    progress.clear();

    if (comparison) console.log(`${textTable(measurementColumns().slice(0, 4), comparison)}\n`);
    console.log([summary, ...(comparison ? [] : warningFor(measured))].join(' '));
    const { size } = statSync(destination);
    const bits = ((8 * (size - layout.otherBytes)) / weightCount).toFixed(2);
    const agreement = `${(100 * measured.top1Agreement!).toFixed(1)}%`;
    console.log(
      `Wrote ${printable(out)}: ${figure(size / 1e6)} MB, ${bits} bits a weight. On ${check.logits.ids.length} tokens of the ` +
        `check text, its top token is the float model's ${agreement} of the time, and its mean KL is ${describeNumber(measured.meanKL)}.`,
    );
  });
}
