// Which keys a query sees.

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
 * were no mask. This says whether a mask is of that kind, and if so fills `spans` with each query's first key and end.
 */
export function findSpans(
  mask: usize,
  additive: u32,
  causal: u32,
  window: u32,
  queries: u32,
  keys: u32,
  spans: usize,
): bool {
  let lastBegin: u32 = 0;
  let lastCount: u32 = 0;
  for (let query: u32 = 0; query < queries; query++, mask += keys * (additive ? 4 : 1), spans += 8) {
    const reach = reachOf(causal, queries, keys, query);
    let begin = reach - min(reach, window);
    while (begin < reach && !isVisible(additive, mask, begin)) begin++;
    let end = begin;
    while (end < reach && isVisible(additive, mask, end)) end++;
    for (let key = end; key < reach; key++) if (isVisible(additive, mask, key)) return false;
    if (end - begin < lastCount || (lastCount > 0 && begin - lastBegin > 1)) return false;
    store<u32>(spans, begin);
    store<u32>(spans + 4, end);
    lastBegin = begin;
    lastCount = end - begin;
  }
  return true;
}
