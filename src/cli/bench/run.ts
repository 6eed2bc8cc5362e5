import { cpus } from 'node:os';
import { allChoicesOf, casesAmong, planRows, withBaseline } from '../../tools/bench/baseline.js';
import type { Choices } from '../../tools/bench/choices.js';
import { measure } from '../../tools/bench/measure.js';
import { type BenchCase, notesOn, planCases } from '../../tools/bench/plan.js';
import {
  benchCsv,
  benchReport,
  type BenchReport,
  checkBenchReport,
  columnsFor,
  describeBuild,
  describeDevice,
  deviceOf,
} from '../../tools/bench/report.js';
import { markdownTable, printable, textTable } from '../../common/table.js';
import { createKernels, type Kernels } from '../../core/index.js';
import type { KernelFlags } from '../kernels.js';
import { print } from '../output/stdout.js';
import { readJsonFile } from '../text-file.js';
import type { Format } from '../options.js';
import { note, Progress } from '../progress.js';

export interface BenchFlags extends Choices, KernelFlags {
  model?: string;
  baseline?: string;
  format: Format;
}

const CASE_FLAGS = ['op', 'm', 'n', 'k', 'bits', 'blockSize', 'type', 'activations'] as const;

function formatted(report: BenchReport, format: Format): string {
  if (format === 'json') return JSON.stringify(report, undefined, 2);
  if (format === 'csv') return benchCsv([report]);
  const table = format === 'table' ? textTable : markdownTable;
  return `${describeDevice(report.device)}\n\n${table(columnsFor(report.rows), report.rows)}`;
}

/** With no flag that chooses cases, they are the baseline's. */
async function casesOf(nk: Kernels, flags: BenchFlags, baseline: BenchReport | undefined): Promise<BenchCase[]> {
  const rows = CASE_FLAGS.every((flag) => flags[flag] === undefined) ? baseline?.rows : undefined;
  if (flags.model !== undefined) {
    const { casesOfModel } = await import('./model.js');
    const own = rows?.filter(({ tensor }) => tensor !== undefined) ?? [];
    if (own.length === 0) return casesOfModel(nk, flags.model, flags);
    return casesAmong(await casesOfModel(nk, flags.model, allChoicesOf(own)), own);
  }
  const { cases, notes } = rows ? planRows(rows) : { cases: planCases(flags), notes: notesOn(flags) };
  notes.forEach(note);
  return cases;
}

export async function bench(flags: BenchFlags): Promise<void> {
  const baseline =
    flags.baseline === undefined ? undefined : readJsonFile(flags.baseline, 'baseline', checkBenchReport);
  const nk = await createKernels({ simd: flags.simd, threads: flags.threads, wideVectors: flags.wideVectors });
  const progress = new Progress();
  try {
    nk.info.notes.forEach(note);
    const timed = measure(nk, await casesOf(nk, flags, baseline), (...state) => progress.update(...state));
    const rows = withBaseline(timed, baseline);
    progress.clear();
    const device = deviceOf(nk, `${cpus()[0]?.model.trim() ?? process.arch}, Node ${process.versions.node}`);
    if (baseline) {
      note(printable(`baseline: ${describeDevice(baseline.device)}`));
      if (describeBuild(baseline.device) !== describeBuild(device))
        note('its build, width or threads differ from this run; --simd, --no-wide-vectors and --threads set them');
      if (!rows.some((row) => row.baseline)) note('the baseline has none of these cases');
    }
    print(formatted(benchReport(device, rows), flags.format));
  } finally {
    progress.clear();
    nk.dispose();
  }
}
