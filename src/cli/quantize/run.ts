import { statSync } from 'node:fs';
import type { KernelOptions } from '../../core/index.js';
import { readLayout, writeGguf } from '../../tools/quantize/gguf-file.js';
import { planFile, type Request } from '../../tools/quantize/plan.js';
import { describeResult, scoreWritten } from '../../tools/quantize/result.js';
import { sourceOptions } from '../model-source.js';
import { readTextFile } from '../text-file.js';
import { inWorkplace } from '../workplace.js';
import { checkDestination, writeWhole } from './whole-file.js';

export interface QuantizeFlags extends Request, Pick<KernelOptions, 'simd' | 'threads'> {
  out: string;
  text?: string;
  ids?: number[];
  checkText?: string;
  checkIds?: number[];
}

export async function quantize(flags: QuantizeFlags): Promise<void> {
  const { model, out } = flags;
  if (!flags.type && !flags.budget) throw new Error('give a --type, such as IQ4_NL, or a --budget, such as 100MB');
  const destination = checkDestination(out, model);
  const texts = [
    { text: flags.text === undefined ? undefined : readTextFile(flags.text, 'text'), ids: flags.ids },
    { text: flags.checkText === undefined ? undefined : readTextFile(flags.checkText, 'text'), ids: flags.checkIds },
  ];
  const float = { source: model, options: sourceOptions(model) };
  const layout = await readLayout(float);

  await inWorkplace(flags, async (workplace) => {
    const { kernels, options, progress, journal } = workplace;
    const plan = await planFile(flags, texts, layout, workplace);
    const measured = await writeWhole(
      destination,
      (write) => writeGguf(kernels, float, plan.recipe, write, options.onProgress),
      (written) => scoreWritten(written, plan.check, workplace),
    );
    journal.remove();
    progress.clear();
    console.log(describeResult(plan, layout, { name: out, size: statSync(destination).size }, measured));
  });
}
