import { printable } from '../../common/table.js';
import type { Kernels } from '../../core/index.js';
import type { Choices } from '../../tools/bench/choices.js';
import type { BenchCase } from '../../tools/bench/plan.js';
import { modelCases } from '../../tools/model-bench/cases.js';
import { withModelFiles } from '../model-source.js';
import { note } from '../progress.js';

/** The cases of --model. */
export async function casesOfModel(nk: Kernels, source: string, choices: Choices): Promise<BenchCase[]> {
  if (choices.op?.some((op) => op !== 'matmul'))
    throw new Error('--model times matmul only, so --op can name no other');
  const leaveOut = (what: string) => note(printable(`leaving out ${what}`));
  const cases = await withModelFiles(source, (location) => modelCases(nk, location, choices, leaveOut));
  if (cases.length === 0) throw new Error(`${source} holds no matrix of a supported type`);
  return cases;
}
