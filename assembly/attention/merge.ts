// Merges a row's runs into its output, one after another. With M the larger of the two maxima,
//
//   before = sum so far · exp(maximum so far - M)        weight = exp(the run's maximum - M)
//   total  = before + the run's sum · weight             out    = out · before / total + the run's sums · weight / total
//
// `out` is a weighted mean of values at every stage, so it cannot overflow.
import { raisedExp } from '../exp';
import { multiplyAdd, storePair, storeUpTo, TWO_TO_64, unrolled, vectors } from '../lanes';
import { Attention, Partial, PARTIAL_HEADER, partialBytes, Softmax } from './job';
import { isScaled } from './widths';

export function mergeRun(job: Attention, merged: Softmax, partial: Partial, out: usize): void {
  const isFirst = merged.sum == 0;
  let before: f32 = 0;
  let weight: f32 = 1;
  let maximum = partial.maximum;
  let total = partial.sum;
  if (!isFirst) {
    maximum = max(maximum, merged.maximum);
    const gaps = f32x4.replace_lane(f32x4.splat(<f32>(merged.maximum - maximum)), 1, <f32>(partial.maximum - maximum));
    const weights = f32x4.mul(raisedExp(gaps), f32x4.splat(<f32>(1 / TWO_TO_64)));
    weight = f32x4.extract_lane(weights, 1);
    before = merged.sum * f32x4.extract_lane(weights, 0);
    total = before + total * weight;
  }
  merged.maximum = maximum;
  merged.sum = total;
  const kept = f32x4.splat(before / total);
  const taken = f32x4.splat((weight / total) * partial.step);
  const integers = isScaled(job.width());
  let sums = changetype<usize>(partial) + PARTIAL_HEADER;
  const pair = vectors(2);
  let left: i32 = job.headDim;
  for (; left >= 8; left -= 8, sums += 32, out += 32) {
    for (let i = 0; i < unrolled(2); i++) pair[i] = v128.load(sums, i * 16);
    if (integers) for (let i = 0; i < unrolled(2); i++) pair[i] = f32x4.convert_i32x4_s(pair[i]);
    for (let i = 0; i < unrolled(2); i++) pair[i] = f32x4.mul(pair[i], taken);
    if (!isFirst) for (let i = 0; i < unrolled(2); i++) pair[i] = multiplyAdd(v128.load(out, i * 16), kept, pair[i]);
    storePair(out, 0, pair[0], pair[1]);
  }
  for (; left > 0; left -= 4, sums += 16, out += 16) {
    const sum = v128.load(sums);
    const part = f32x4.mul(integers ? f32x4.convert_i32x4_s(sum) : sum, taken);
    storeUpTo(out, isFirst ? part : multiplyAdd(v128.load(out), kept, part), left);
  }
}

/** A row that sees no key gives zeros. */
// @inline
export function finishRow(job: Attention, merged: Softmax, out: usize): void {
  if (merged.sum == 0) memory.fill(out, 0, job.headDim * 4);
}

// @inline
export function sharedPartial(job: Attention, kvHead: u32, run: u32, row: u32): usize {
  return job.partials + ((kvHead * job.runs + run) * job.queries * job.group + row) * partialBytes(job.headDim);
}

/** Finishes a call whose runs were units of work of their own. It is itself a single unit. */
export function mergeAttention(begin: u32, end: u32, scratch: usize, job: Attention): void {
  const merged = changetype<Softmax>(scratch);
  for (let kvHead: u32 = 0; kvHead * job.group < job.heads; kvHead++) {
    for (let row: u32 = 0; row < job.queries * job.group; row++) {
      const out = job.out + job.offsetOf(kvHead, row);
      merged.sum = 0;
      for (let run: u32 = 0; run < job.runs; run++) {
        const partial = changetype<Partial>(sharedPartial(job, kvHead, run, row));
        if (partial.sum != 0) mergeRun(job, merged, partial, out);
      }
      finishRow(job, merged, out);
    }
  }
}
