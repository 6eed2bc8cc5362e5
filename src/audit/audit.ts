import { createKernels, type Simd } from '../index.js';
import { BYTE16, BYTE32 } from '../runtime/exports.js';
import type { AuditCase } from './cases.js';
import { type CaseResult, checkCase } from './check-case.js';
import { type Choices, startCounter } from './counter.js';

/** The relaxed build picks its integer dot product by the CPU, and their work differs. */
const BUILDS: { name: string; simd: Simd; choices?: Choices }[] = [
  { name: 'simd128', simd: 'simd128' },
  { name: 'relaxed, 16-bit dot', simd: 'relaxed', choices: { bestDotForm: BYTE16 } },
  { name: 'relaxed, 32-bit dot', simd: 'relaxed', choices: { bestDotForm: BYTE32 } },
];

/** Runs every case on the chosen build, or for 'auto' on each that the engine has. */
export async function auditCases(
  cases: readonly AuditCase[],
  choice: Simd | 'auto',
  onProgress: (label: string, done: number, total: number) => void,
): Promise<CaseResult[]> {
  const best = await createKernels({ simd: choice });
  const builds = BUILDS.filter(({ simd }) => simd === best.info.simd || (choice === 'auto' && simd === 'simd128'));
  best.dispose();
  const results: CaseResult[] = [];
  for (const { name, simd, choices } of builds) {
    const [plain, counter] = [await createKernels({ simd }), await startCounter(simd, choices)];
    for (const entry of cases) {
      onProgress(`${name}: ${entry.op}`, results.length, builds.length * cases.length);
      results.push(checkCase(name, plain, counter, entry));
    }
    plain.dispose();
    counter.nk.dispose();
  }
  return results;
}
