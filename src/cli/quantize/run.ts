import { statSync } from 'node:fs';
import { readLayout, writeGguf } from '../../tools/quantize/gguf-file.js';
import { planFile, type Request } from '../../tools/quantize/plan.js';
import { describeResult, scoreWritten } from '../../tools/quantize/result.js';
import type { KernelFlags } from '../kernels.js';
import { sourceOptions } from '../model-source.js';
import { destinationOf } from '../output/destination.js';
import { print } from '../output/stdout.js';
import { writeWhole } from '../output/whole.js';
import { readTextFile } from '../text-file.js';
import { inWorkplace } from '../workplace.js';

export interface QuantizeFlags extends Request, KernelFlags {
  out: string;
  text?: string;
  ids?: number[];
  checkText?: string;
  checkIds?: number[];
}

export async function quantize(flags: QuantizeFlags): Promise<void> {
  const { model, out } = flags;
  if (!flags.type && !flags.budget) throw new Error('give a --type, such as IQ4_NL, or a --budget, such as 100MB');
  const destination = destinationOf(out);
  const texts = [
    { text: flags.text === undefined ? undefined : readTextFile(flags.text, 'text'), ids: flags.ids },
    { text: flags.checkText === undefined ? undefined : readTextFile(flags.checkText, 'text'), ids: flags.checkIds },
  ];
  const float = { source: model, options: sourceOptions(model) };
  const layout = await readLayout(float);

  await inWorkplace(flags, async (workplace) => {
    const { kernels, options, progress, journal } = workplace;
    const plan = await planFile(flags, texts, layout, workplace);
    const result = await writeWhole(async (put) => {
      const draft = await put(destination, (write) =>
        writeGguf(kernels, float, plan.recipe, write, options.onProgress),
      );
      const measured = await scoreWritten(draft, plan.check, workplace);
      return describeResult(plan, layout, { name: out, size: statSync(draft).size }, measured);
    });
    journal.remove();
    progress.clear();
    print(result);
  });
}
