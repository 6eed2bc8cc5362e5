import { extname } from 'node:path';
import { openLab } from '../../numerics/index.js';
import type { KernelFlags } from '../kernels.js';
import { sourceOptions } from '../model-source.js';
import { type Destination, destinationOf } from '../output/destination.js';
import { print } from '../output/stdout.js';
import { writeWhole } from '../output/whole.js';
import { readTextFile } from '../text-file.js';
import {
  type Experiments,
  experimentsToRun,
  type NumericsReport,
  runExperiments,
} from '../../numerics/report/experiments.js';
import { reportHtml } from '../../numerics/report/html/page.js';
import { reportCsv, reportMarkdown, reportText } from '../../numerics/report/tables.js';
import { inWorkplace } from '../workplace.js';

export interface NumericsFlags extends Omit<Experiments, 'check' | 'sourceOptions'>, KernelFlags {
  text?: string;
  ids?: number[];
  maxTokens?: number;
  calibrationTokens: number;
  checkText?: string;
  checkIds?: number[];
  out?: string[];
  recipeOut?: string;
}

type Writer = (report: NumericsReport) => string;

const asJson = (value: unknown): string => JSON.stringify(value, undefined, 2);

const WRITERS: Record<string, Writer> = {
  '.json': asJson,
  '.csv': reportCsv,
  '.md': reportMarkdown,
  '.html': reportHtml,
};

/** Writes every file that can be written, and then throws for the others. */
async function writeAll(files: [Destination, Writer][], report: NumericsReport): Promise<void> {
  const failures: string[] = [];
  for (const [destination, writer] of files)
    await writeWhole((put) => put(destination, `${writer(report)}\n`)).catch(({ message }: Error) =>
      failures.push(message),
    );
  if (failures.length > 0) throw new Error(failures.join('; '));
}

export async function numerics(flags: NumericsFlags): Promise<void> {
  const { model, ids, maxTokens, calibrationTokens, out = [], recipeOut } = flags;
  if (!flags.budget && (recipeOut ?? flags.checkText ?? flags.checkIds) !== undefined) {
    throw new Error('--recipe-out, --check-text and --check-ids need a --budget');
  }
  if (!flags.compare && flags.by?.includes('file')) throw new Error('--by file needs a file to --compare');
  if (flags.type && !experimentsToRun(flags).includes('sensitivity'))
    throw new Error('--type is for --run sensitivity');
  const files = [...new Set(out)].map((path): [Destination, Writer] => [
    destinationOf(path),
    WRITERS[extname(path).toLowerCase()],
  ]);
  if (recipeOut) files.push([destinationOf(recipeOut), ({ recipe }) => asJson(recipe!.recipe)]);
  const [text, otherText] = [flags.text, flags.checkText].map((path) =>
    path === undefined ? path : readTextFile(path, 'text'),
  );
  // The page draws both.
  const by = flags.by ?? (files.some(([, writer]) => writer === reportHtml) ? ['group', 'layer'] : undefined);

  await inWorkplace(flags, async ({ kernels, progress, journal, options }) => {
    const lab = await openLab(model, { ...options, kernels, text, ids, maxTokens, calibrationTokens });
    const report = await runExperiments(lab, {
      ...flags,
      by,
      sourceOptions,
      check: { text: otherText, ids: flags.checkIds },
    });
    progress.clear();
    try {
      await writeAll(files, report);
      journal.remove();
    } finally {
      print(reportText(report));
    }
  });
}
