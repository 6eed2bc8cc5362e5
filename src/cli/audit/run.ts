import { auditCases } from '../../tools/audit/audit.js';
import { fixedCases, randomCases } from '../../tools/audit/cases.js';
import { hardwareCounts } from '../../tools/audit/perf.js';
import { auditCsv, auditReport, auditText, describeHardware } from '../../tools/audit/report.js';
import { createKernels, type Operation, type Simd } from '../../core/index.js';
import type { Format } from '../options.js';
import { print } from '../output/stdout.js';
import { note, Progress } from '../progress.js';

export interface AuditFlags {
  random?: number;
  seed: number;
  op?: Operation[];
  simd: Simd | 'auto';
  perf?: boolean;
  format: Format;
}

export async function audit({ random, seed, op, simd, perf, format }: AuditFlags): Promise<void> {
  const cases = random ? randomCases(random, seed, op) : fixedCases(op);
  const progress = new Progress();
  const results = await auditCases(cases, simd, (...state) => progress.update(...state)).finally(() =>
    progress.clear(),
  );
  const report = auditReport(results, perf ? hardwareCounts(await createKernels({ simd })) : undefined);

  if (format === 'json') print(JSON.stringify(report, undefined, 2));
  else print(format === 'csv' ? auditCsv(report) : auditText(report, format === 'markdown'));
  if (format === 'csv' && report.hardware) note(`Hardware counters: ${describeHardware(report.hardware)}`);
  const failures = results.filter(({ problems }) => problems.length > 0);
  for (const { build, op, route, shape, problems } of failures)
    note(`FAILED ${op} ${shape} (${route}, ${build}): ${problems.join('; ')}`);
  if (failures.length > 0) throw new Error(`${failures.length} of ${results.length} cases failed`);
}
