// The package as this process's side has it: see sides.js.
import { importRelease } from './release.js';

export const SIDE = process.env.NIBBLEKIT_SIDE ?? 'default';

const core = await (SIDE === 'release' ? importRelease('index') : import('nibblekit'));

export const createKernels = (options) =>
  core.createKernels({ ...options, ...(SIDE === 'wide' && { wideVectors: true }) });
export const importLlm = () => (SIDE === 'release' ? importRelease('llm') : import('nibblekit/llm'));
