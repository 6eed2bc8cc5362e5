// The process of one side: see ../support/sides.js. On the wide side the peer's wasm gets the 256-bit pass too.
import { checkAgreement } from '../support/data.js';
import { interleave, median, speedUps } from '../support/interleave.js';
import { createKernels, SIDE } from '../support/library.js';
import { CASES } from './cases.js';
import { nativePeer, operator, WEB } from './onnx.js';

const peers = { web: WEB, native: nativePeer() };
const best = (await createKernels()).info.simd;
const builds = SIDE === 'wide' ? [best] : [...new Set(['simd128', best])];

const valuesOf = (result) => result.data ?? result;

export const hasNative = () => peers.native !== undefined;

/** The indices of the cases whose name or peer has this word. */
export const choose = (word) =>
  CASES.flatMap(({ name, peer }, index) => (peers[peer] && `${name} ${peer}`.includes(word) ? [index] : []));

export async function measure(index) {
  const { name, peer, targets, build } = CASES[index];
  const instances = await Promise.all(builds.map((simd) => createKernels({ simd })));
  const setUps = instances.map(build);
  const theirs = await operator(peers[peer], setUps[0].node);
  for (const { ours, tolerance } of setUps) checkAgreement(name, valuesOf(ours()), theirs.answer, tolerance);
  const calls = [theirs.run, ...setUps.map(({ ours }) => ours)];
  const [peerMs, ...ourMs] = await interleave(calls, { rounds: 7, time: 15, warmUp: 100 });
  await theirs.release();
  for (const nk of instances) nk.dispose();
  return {
    name,
    peer: `${peer} ${setUps[0].node.op}`,
    ratios: builds.map((simd, i) => ({ simd, ratio: median(speedUps(ourMs[i], peerMs)), target: targets[simd] })),
  };
}
