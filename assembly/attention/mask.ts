// Which keys a query sees.
import { loadBytes } from '../lanes';
import { Attention } from './job';

/** The end of the keys that causality leaves to a query. */
// @inline
export function reachOf(causal: u32, queries: u32, keys: u32, query: u32): u32 {
  return causal ? max<i32>(query + 1 + keys - queries, 0) : keys;
}

/** `mask` and `bias` are rows of those, or 0. The low four bits say which of the keys from `key` on they hide. */
// @inline
export function hiddenAmong(additive: u32, mask: usize, bias: usize, key: u32): u32 {
  const hiding = f32x4.splat(-Infinity);
  let hidden = bias ? f32x4.eq(v128.load(bias + key * 4), hiding) : i32x4.splat(0);
  if (additive) hidden = v128.or(hidden, f32x4.eq(v128.load(mask + key * 4), hiding));
  else if (mask) hidden = v128.or(hidden, i32x4.eq(loadBytes(mask + key), i32x4.splat(0)));
  return i32x4.bitmask(hidden);
}

/** The first of the keys from `key` up to `reach` that is visible, or that is hidden. It is `reach` if there is none. */
export function nextKey(visible: bool, additive: u32, mask: usize, bias: usize, key: u32, reach: u32): u32 {
  for (const flip: u32 = visible ? 15 : 0; key < reach; key += 4) {
    const found = hiddenAmong(additive, mask, bias, key) ^ flip;
    if (found) return min(key + ctz(found), reach);
  }
  return reach;
}

/**
 * Most masks only spell out causality, a window or padding. They leave each query one unbroken span of keys, which is no
 * shorter than that of the query before, and starts at the same key or the next. Queries can then share bands as if there
 * were no mask. This finds whether a mask and a bias are of that kind, alike for all heads, and if so each query's first key
 * and end. It is a single unit.
 */
export function findSpans(begin: u32, end: u32, scratch: usize, job: Attention): void {
  const additive = job.additive;
  const found = job.spanOf(job.queries);
  store<u32>(found, 0);
  let lastFirst: u32 = 0;
  let lastCount: u32 = 0;
  for (let query: u32 = 0; query < job.queries; query++) {
    const mask = job.maskOf(query);
    const reach = reachOf(job.causal, job.queries, job.keys, query);
    for (let head: u32 = 0; head < (job.bias ? job.heads : 1); head++) {
      const bias = job.biasOf(head, query);
      const first = nextKey(true, additive, mask, bias, reach - min(reach, job.window), reach);
      const count = nextKey(false, additive, mask, bias, first, reach) - first;
      if (nextKey(true, additive, mask, bias, first + count, reach) < reach) return;
      if (count < lastCount || (lastCount > 0 && first - lastFirst > 1)) return;
      if (head > 0 && (first != lastFirst || count != lastCount)) return;
      lastFirst = first;
      lastCount = count;
    }
    store<u32>(job.spanOf(query), lastFirst);
    store<u32>(job.spanOf(query) + 4, lastFirst + lastCount);
  }
  store<u32>(found, 1);
}
