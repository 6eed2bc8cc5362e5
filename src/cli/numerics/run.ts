import { accessSync, constants, writeFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { createKernels } from '../../index.js';
import { openLab } from '../../numerics/index.js';
import { sourceOptions } from '../model-source.js';
import { note, Progress } from '../progress.js';
import { readTextFile } from '../text-file.js';
import { type NumericsFlags, type NumericsReport, runExperiments } from './experiments.js';
import { reportHtml } from './html.js';
import { reportCsv, reportMarkdown, reportText } from './tables.js';

const asJson = (value: unknown): string => JSON.stringify(value, undefined, 2);

const WRITERS: Record<string, (report: NumericsReport) => string> = {
  '.json': asJson,
  '.csv': reportCsv,
  '.md': reportMarkdown,
  '.html': reportHtml,
};

/** Experiments can take many minutes, which a mistyped folder must not waste. */
function checkWritable(path: string): void {
  try {
    accessSync(dirname(path), constants.W_OK);
  } catch (cause) {
    throw new Error(`cannot write ${path}: ${(cause as Error).message}`, { cause });
  }
}

export async function numerics(flags: NumericsFlags): Promise<void> {
  const { model, ids, maxTokens, simd, threads, out = [], recipeOut } = flags;
  if (!flags.budget && (recipeOut ?? flags.checkText ?? flags.checkIds) !== undefined) {
    throw new Error('--recipe-out, --check-text and --check-ids need a --budget');
  }
  [...out, ...(recipeOut ? [recipeOut] : [])].forEach(checkWritable);
  const [text, otherText] = [flags.text, flags.checkText].map((path) =>
    path === undefined ? path : readTextFile(path, 'text'),
  );

  const kernels = await createKernels({ simd, threads });
  const progress = new Progress();
  try {
    if (threads !== 'auto' && kernels.info.threads !== threads) kernels.info.notes.forEach(note);
    const lab = await openLab(model, {
      ...sourceOptions(model),
      kernels,
      text,
      ids,
      maxTokens,
      onProgress: ({ name, done, total }) => progress.update(name, done, total),
    });
    const report = await runExperiments(lab, flags, otherText);
    progress.clear();
    for (const path of out) writeFileSync(path, `${WRITERS[extname(path).toLowerCase()](report)}\n`);
    if (recipeOut) writeFileSync(recipeOut, `${asJson(report.recipe!.recipe)}\n`);
    console.log(reportText(report));
  } finally {
    progress.clear();
    kernels.dispose();
  }
}
