import { cpus } from 'node:os';
import type { Choices } from '../../bench/choices.js';
import { measure } from '../../bench/measure.js';
import { planCases } from '../../bench/plan.js';
import { type BenchReport, benchReport, checkBenchReport, columnsFor } from '../../bench/report.js';
import { describeDevice, withBaseline } from '../../bench/report.js';
import { csvTable, markdownTable, printable, textTable } from '../../common/table.js';
import { createKernels, type KernelOptions } from '../../index.js';
import { readJsonFile } from '../text-file.js';
import type { Format } from '../options.js';
import { note, Progress } from '../progress.js';

export interface BenchFlags extends Choices, Pick<KernelOptions, 'simd' | 'threads'> {
  model?: string;
  baseline?: string;
  format: Format;
}

function formatted(report: BenchReport, format: Format): string {
  if (format === 'json') return JSON.stringify(report, undefined, 2);
  const columns = columnsFor(report.rows);
  if (format === 'csv') return csvTable(columns, report.rows);
  return `${describeDevice(report.device)}\n\n${(format === 'table' ? textTable : markdownTable)(columns, report.rows)}`;
}

export async function bench(flags: BenchFlags): Promise<void> {
  const baseline =
    flags.baseline === undefined ? undefined : readJsonFile(flags.baseline, 'baseline', checkBenchReport);
  const nk = await createKernels({ simd: flags.simd, threads: flags.threads });
  const progress = new Progress();
  try {
    nk.info.notes.forEach(note);
    const cases =
      flags.model === undefined
        ? planCases(flags)
        : await (await import('./model.js')).modelCases(nk, flags.model, flags);
    let rows = measure(nk, cases, (...state) => progress.update(...state));
    progress.clear();
    if (baseline) {
      rows = withBaseline(rows, baseline);
      note(printable(`baseline: ${describeDevice(baseline.device)}`));
      if (!rows.some((row) => row.baseline)) note('the baseline has none of these cases');
    }
    const description = `${cpus()[0]?.model.trim() ?? process.arch}, Node ${process.versions.node}`;
    const { simd, threads } = nk.info;
    console.log(formatted(benchReport({ description, simd, threads }, rows), flags.format));
  } finally {
    progress.clear();
    nk.dispose();
  }
}
