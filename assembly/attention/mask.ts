// Which keys a query sees.
import { Attention } from './job';

/** The end of the keys that causality leaves to a query. */
// @inline
export function reachOf(causal: u32, queries: u32, keys: u32, query: u32): u32 {
  return causal ? max<i32>(query + 1 + keys - queries, 0) : keys;
}

/** `row` is the address of a query's row of the mask. */
// @inline
export function isVisible(additive: u32, row: usize, key: u32): bool {
  return additive ? load<f32>(row + key * 4) != <f32>-Infinity : load<u8>(row + key) != 0;
}

/**
 * Most masks only spell out causality, a window or padding. They leave each query one unbroken span of keys, which is no
 * shorter than that of the query before, and starts at the same key or the next. Queries can then share bands as if there
 * were no mask. This finds whether a mask is of that kind, and if so each query's first key and end. It is a single unit.
 */
export function findSpans(begin: u32, end: u32, scratch: usize, job: Attention): void {
  const additive = job.additive;
  const found = job.spanOf(job.queries);
  store<u32>(found, 0);
  let lastFirst: u32 = 0;
  let lastCount: u32 = 0;
  for (let query: u32 = 0; query < job.queries; query++) {
    const mask = job.mask + query * job.keys * (additive ? 4 : 1);
    const reach = reachOf(job.causal, job.queries, job.keys, query);
    let first = reach - min(reach, job.window);
    while (first < reach && !isVisible(additive, mask, first)) first++;
    let stop = first;
    while (stop < reach && isVisible(additive, mask, stop)) stop++;
    for (let key = stop; key < reach; key++) if (isVisible(additive, mask, key)) return;
    if (stop - first < lastCount || (lastCount > 0 && first - lastFirst > 1)) return;
    store<u32>(job.spanOf(query), first);
    store<u32>(job.spanOf(query) + 4, stop);
    lastFirst = first;
    lastCount = stop - first;
  }
  store<u32>(found, 1);
}
