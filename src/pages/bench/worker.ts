import { planRows } from '../../tools/bench/baseline.js';
import type { Choices } from '../../tools/bench/choices.js';
import { measureLimits } from '../../tools/bench/limits.js';
import { measure } from '../../tools/bench/measure.js';
import { notesOn, planCases } from '../../tools/bench/plan.js';
import { type BenchReport, benchReport, type BenchRow, deviceOf } from '../../tools/bench/report.js';
import { createKernels, type KernelOptions } from '../../core/index.js';

export interface Request {
  /** Every combination of some choices, or the cases of an earlier run. */
  cases: Choices | BenchRow[];
  options: KernelOptions;
}

export type Reply = { label: string; share: number } | { report: BenchReport; notes: string[] } | { error: string };

const reply = (message: Reply) => postMessage(message);

async function run({ cases: asked, options }: Request): Promise<void> {
  const plan = Array.isArray(asked) ? planRows(asked) : { cases: planCases(asked), notes: notesOn(asked) };
  const nk = await createKernels(options);
  const rows = measure(nk, plan.cases, (label, done, total) => reply({ label, share: done / (total + 1) }));
  nk.dispose();
  reply({ label: "this device's limits", share: 1 });
  const { limits, vectors } = await measureLimits(nk.info.simd);
  const forms = { ...nk.info.forms, vectors };
  const device = { ...deviceOf(nk, navigator.userAgent), forms, cores: navigator.hardwareConcurrency };
  const notes = [...plan.notes, ...nk.info.notes];
  if (device.threads > device.cores) notes.push(`this device has only ${device.cores} cores for the threads to share`);
  reply({ report: benchReport(device, rows, limits), notes });
}

onmessage = ({ data }: MessageEvent<Request>) =>
  void run(data).catch((error: Error) => reply({ error: error.message }));
