// npm run bench:limits [-- simd128]
// Each route as a share of its roof: the rate of its inner loop's multiply-adds when nothing else is issued, and for one
// row on weights that are not in the cache, the rate of reading memory.
import { MACHINE, printTable } from '../support/data.js';
import { inTurn, withSides } from '../support/sides.js';

const [simd = 'auto'] = process.argv.slice(2);
console.log(`${MACHINE}, one thread\n`);
await withSides(['default', 'wide'], new URL('side.js', import.meta.url), (sides) =>
  inTurn(sides, async (side, name) => {
    const { info, vectors, rows } = await side.measure(simd);
    console.log(`${name}: ${info.simd}, ${info.forms.vectors} kernels, ${vectors} probes\n`);
    printTable(rows);
  }),
);
