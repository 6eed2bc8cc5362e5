// What a long run of `numerics` or `quantize` works with: kernels, a progress bar with the time left, and a journal.
import type { Kernels } from '../core/index.js';
import type { TrialOptions } from '../numerics/trials.js';
import { type KernelFlags, startKernels } from './kernels.js';
import { sourceOptions } from './model-source.js';
import { Progress } from './progress.js';
import { Journal } from './journal.js';

const UNMEASURED_FLAGS = ['out', 'recipeOut', 'threads', 'wideVectors'];

export interface Workplace {
  kernels: Kernels;
  progress: Progress;
  journal: Journal;
  /** For opening the float model. */
  options: TrialOptions;
}

export function describeTimeLeft(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.ceil(seconds)} s left`;
  return minutes < 90 ? `${minutes} min left` : `${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}

export async function inWorkplace(
  flags: KernelFlags & { model: string },
  work: (workplace: Workplace) => Promise<void>,
): Promise<void> {
  const { model } = flags;
  // Flags that change no result may differ in the run that resumes.
  const journal = new Journal(
    Object.entries(flags)
      .filter(([name]) => !UNMEASURED_FLAGS.includes(name))
      .sort(),
  );
  const kernels = await startKernels(flags);
  const progress = new Progress();
  const onProgress: TrialOptions['onProgress'] = ({ name, done, total, secondsLeft }) =>
    progress.update(secondsLeft === undefined ? name : `${name}, ${describeTimeLeft(secondsLeft)}`, done, total);
  try {
    await work({ kernels, progress, journal, options: { ...sourceOptions(model), results: journal, onProgress } });
  } finally {
    progress.clear();
    kernels.dispose();
  }
}
