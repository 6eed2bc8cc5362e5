import { DotForm, HighCodes } from '../../generated/kernels.js';
import { createKernels, type Simd } from '../../core/index.js';
import type { AuditCase } from './cases.js';
import { type CaseResult, checkCase } from './check-case.js';
import { type Choices, startCounter } from './counter.js';

const { wide, short, byte16, byte32 } = DotForm;

/** The kernels pick their forms by the CPU, and the work of the forms differs. */
const BUILDS: { name: string; simd: Simd; choices?: Choices }[] = [
  { name: 'simd128', simd: 'simd128', choices: { bestDotForm: wide, bestTileRows: 2 } },
  { name: 'simd128, as on ARM', simd: 'simd128', choices: { bestDotForm: short, bestTileRows: 4 } },
  {
    name: 'relaxed, 16-bit dot',
    simd: 'relaxed',
    choices: { bestDotForm: byte16, bestHighCodes: HighCodes.unusable, bestTileRows: 2 },
  },
  { name: 'relaxed, 32-bit dot', simd: 'relaxed', choices: { bestDotForm: byte32, bestTileRows: 4 } },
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
