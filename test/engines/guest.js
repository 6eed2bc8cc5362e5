// What runs in each engine. It is bundled with all that it imports, so a browser can load it too.
import { createKernels, ggmlBlock } from '../../src/core/index.ts';
import { extremeProducts, multiply } from '../core/devices/products.js';
import { arraysIn, everyCall, hashOf, hashOperations, runPlain } from '../support/every-case.js';

export { createKernels, hashOperations };

/** Every kernel for a few rows, and tiles with each number of rows left over. */
const ROW_COUNTS = [1, 2, 3, 4, 5, 6, 7, 8, 13, 19];

const hashProducts = (nk, products) => products.map((product) => [product.label, hashOf([multiply(nk, product)])]);

/** A label and a hash for the int8 products of every format's extreme codes. */
export const hashExtremes = (nk, rowCounts) => hashProducts(nk, extremeProducts(ggmlBlock, rowCounts));

/** For kernels made with each of `options`: their info, and a label and a hash for each call of every route and format. */
export async function hashEverything(options) {
  const products = extremeProducts(ggmlBlock, ROW_COUNTS, ['int8-block', 'int8-row', 'f32']);
  const runs = [];
  for (const each of options) {
    const nk = await createKernels(each);
    runs.push({ nk, hashes: hashProducts(nk, products) });
  }
  for (const call of everyCall()) {
    const label = `${call.op} ${JSON.stringify(call.shape)}`;
    for (const { nk, hashes } of runs) hashes.push([label, hashOf(arraysIn(runPlain(nk, call)))]);
  }
  return runs.map(({ nk, hashes }) => ({ info: nk.info, hashes }));
}
