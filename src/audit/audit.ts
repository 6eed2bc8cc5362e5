import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createKernels, type Simd } from '../index.js';
import { BYTE16, BYTE32 } from '../runtime/exports.js';
import type { AuditCase } from './calls.js';
import { type CaseResult, checkCase } from './check-case.js';
import { startCounter } from './instrument.js';

/** The relaxed build picks its integer dot product by the CPU, and their work differs. */
const BUILDS: { name: string; simd: Simd; dotForm?: number }[] = [
  { name: 'simd128', simd: 'simd128' },
  { name: 'relaxed, 16-bit dot', simd: 'relaxed', dotForm: BYTE16 },
  { name: 'relaxed, 32-bit dot', simd: 'relaxed', dotForm: BYTE32 },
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
  for (const { name, simd, dotForm } of builds) {
    const binary = readFileSync(createRequire(import.meta.url).resolve(`nibblekit/${simd}.wasm`));
    const [plain, counter] = [await createKernels({ simd }), await startCounter(binary, dotForm)];
    for (const entry of cases) {
      onProgress(`${name}: ${entry.op}`, results.length, builds.length * cases.length);
      results.push(checkCase(name, plain, counter, entry));
    }
    plain.dispose();
    counter.nk.dispose();
  }
  return results;
}
