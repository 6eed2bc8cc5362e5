// The kernels of a command that computes. It owns its process, so it turns on the 256-bit pass unless told not to.
import { createKernels, type KernelOptions, type Kernels } from '../core/index.js';
import { note } from './progress.js';

export type KernelFlags = Pick<KernelOptions, 'simd' | 'threads' | 'wideVectors'>;

/** Says why, if it gets fewer threads than were asked for. */
export async function startKernels({ simd, threads, wideVectors }: KernelFlags): Promise<Kernels> {
  const kernels = await createKernels({ simd, threads, wideVectors });
  if (threads !== 'auto' && kernels.info.threads !== threads) kernels.info.notes.forEach(note);
  return kernels;
}
