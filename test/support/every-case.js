// The listed cases of every operation, for comparing engines and CPUs. A new operation or weight format is covered as soon
// as its cases.ts lists it.
import { listedCases } from '../../src/tools/audit/cases.ts';
import { CaseData } from '../../src/oracle/cases/data.ts';
import { casesOf, KERNEL_OPERATIONS } from '../../src/reference/operations.ts';
import { arraysIn, bytesOf, hashOf, runPlain } from './kernels-calls.js';

export { Random } from '../../src/common/random.ts';
export { arraysIn, bytesOf, hashOf, runPlain };

/** With `most`, about that many of each operation's calls, evenly spread. */
export function* everyCall(most = Infinity) {
  for (const op of KERNEL_OPERATIONS) {
    const { build, parameters } = casesOf(op);
    const listed = listedCases(op);
    // Cases come crossed with their variants, and an odd step does not fall on the same variant each time.
    const step = Math.floor(listed.length / most) | 1;
    for (const { shape } of listed.filter((_, i) => i % step === 0)) {
      const args = build(shape, new CaseData(1, 'f32'));
      yield { op, shape, options: parameters.includes('options') ? args.pop() : undefined, args };
    }
  }
}

/** A hash of the outputs of a sample of the calls. */
export function hashOperations(nk) {
  const profile = nk.startProfile();
  let hash;
  for (const call of everyCall(40)) hash = hashOf(arraysIn(runPlain(nk, call)), hash);
  const ran = new Set(profile.stop().rows.map(({ op }) => op));
  return { hash: (hash >>> 0).toString(16), notHashed: nk.routes().filter(({ op }) => !ran.has(op)) };
}
