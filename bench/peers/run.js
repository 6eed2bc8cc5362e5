// Times nibblekit beside ONNX Runtime on one thread. `npm run bench -- WORD` keeps the cases whose line has that word.
import { createKernels } from 'nibblekit';
import { MACHINE, printTable } from '../support/data.js';
import { figure, interleave, median, speedUps, withQuartiles } from '../support/interleave.js';
import { CASES } from './cases.js';
import { nativePeer, operator, WEB } from './onnx.js';
import { reportStartUp } from './start-up.js';

const [filter = ''] = process.argv.slice(2);
const peers = { web: WEB, native: nativePeer() };
const best = await createKernels();
const builds = [...new Set(['simd128', best.info.simd])];

function checkAgreement(name, ours, theirs, tolerance) {
  const limit = tolerance * theirs.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const stray = theirs.findIndex((value, i) => !(Math.abs(value - ours[i]) <= limit));
  if (ours.length !== theirs.length || stray >= 0) {
    throw new Error(`${name}: output ${stray} is ${ours[stray]}, and the peer's is ${theirs[stray]}`);
  }
}

const valuesOf = (result) => result.data ?? result;

async function measure({ name, peer, targets, operations, build }) {
  const instances = await Promise.all(builds.map((simd) => createKernels({ simd })));
  const setUps = instances.map(build);
  const theirs = await operator(peers[peer], setUps[0].node);
  for (const { ours, tolerance } of setUps) checkAgreement(name, valuesOf(ours()), theirs.answer, tolerance);
  const [peerMs, ...ourMs] = await interleave([theirs.run, ...setUps.map(({ ours }) => ours)]);
  await theirs.release();
  for (const nk of instances) nk.dispose();

  return builds.map((simd, index) => {
    const ratios = speedUps(ourMs[index], peerMs);
    const target = targets[simd];
    return {
      case: name,
      build: simd,
      peer: `${peer} ${setUps[0].node.op}`,
      ms: figure(median(ourMs[index])),
      'GOP/s': operations ? figure(operations / median(ourMs[index]) / 1e6) : '',
      'peer ms': figure(median(peerMs)),
      'ratio (quartiles)': withQuartiles(ratios),
      target: target ? `${target} ${median(ratios) >= target ? 'met' : 'missed'}` : '',
    };
  });
}

console.log(`${MACHINE}, one thread`);
if (!peers.native) console.log('No native peer: run `npm run bench:install-native` to add it.');
const rows = [];
for (const entry of CASES.filter(({ name, peer }) => peers[peer] && `${name} ${peer}`.includes(filter))) {
  console.error(`timing ${entry.name} beside ${peers[entry.peer].name}`);
  rows.push(...(await measure(entry)));
}
printTable(rows);
if ('start-up'.includes(filter)) reportStartUp();
