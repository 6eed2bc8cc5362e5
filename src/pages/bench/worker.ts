import type { Choices } from '../../bench/choices.js';
import { measureLimits } from '../../bench/limits.js';
import { measure } from '../../bench/measure.js';
import { planCases } from '../../bench/plan.js';
import { type BenchReport, benchReport } from '../../bench/report.js';
import { createKernels, type KernelOptions } from '../../index.js';

export interface Request {
  choices: Choices;
  options: KernelOptions;
}

export type Reply = { label: string; share: number } | { report: BenchReport; notes: string[] } | { error: string };

const reply = (message: Reply) => postMessage(message);

async function run({ choices, options }: Request): Promise<void> {
  const cases = planCases(choices);
  const nk = await createKernels(options);
  const rows = measure(nk, cases, (label, done, total) => reply({ label, share: done / (total + 1) }));
  nk.dispose();
  reply({ label: "this device's limits", share: 1 });
  const { simd, threads, notes } = nk.info;
  const device = { description: navigator.userAgent, simd, threads };
  reply({ report: benchReport(device, rows, await measureLimits(simd)), notes });
}

onmessage = ({ data }: MessageEvent<Request>) =>
  void run(data).catch((error: Error) => reply({ error: error.message }));
