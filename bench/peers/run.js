// How many times faster nibblekit is than ONNX Runtime, on one thread. `npm run bench -- WORD` keeps the cases whose name or
// peer has that word.
import { MACHINE, printTable } from '../support/data.js';
import { figure } from '../support/interleave.js';
import { inTurn, withSides } from '../support/sides.js';
import { reportStartUp } from './start-up.js';

const [filter = ''] = process.argv.slice(2);

function rowOf(results) {
  const row = { Ours: results.default.name, Peer: results.default.peer };
  for (const [side, { ratios }] of Object.entries(results)) {
    for (const { simd, ratio, target } of ratios) {
      row[`${simd}, ${side}`] = figure(ratio) + (ratio < target ? `, short of ${target}` : '');
    }
  }
  return row;
}

console.log(`${MACHINE}, one thread\n`);
await withSides(['default', 'wide'], new URL('side.js', import.meta.url), async (sides) => {
  if (!(await sides.default.hasNative())) console.log('No native peer: run `npm run bench:install-native` to add it.');
  const rows = [];
  for (const index of await sides.default.choose(filter)) {
    rows.push(rowOf(await inTurn(sides, (side) => side.measure(index))));
    console.error(`timed ${rows.at(-1).Ours} beside ${rows.at(-1).Peer}`);
  }
  printTable(rows);
});
if ('start-up'.includes(filter)) reportStartUp();
