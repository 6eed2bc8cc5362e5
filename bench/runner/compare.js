// Prefill and decode beside the peers. The runners take turns in short pieces, so that a slow second falls on all alike.
import { inspectModel } from 'nibblekit/llm';
import { figure, median, speedUps, withQuartiles } from '../support/interleave.js';
import { importSource } from '../support/source.js';
import { CONTEXT_LENGTH, countingIds, HAS_NATIVE, startNative, startOurs, startRelease, timeRun } from './runners.js';

const { startProbes } = await importSource('tools/bench/limits.ts');

const DECODED = 16;
/** The longest prefill in one turn. It is also the most that node-llama-cpp takes in one batch. */
const PIECE = 512;
/** Of the prompt, and as many again decoded: V8 takes some dozens of steps to optimize a runner's JavaScript. */
const WARM_UP_TOKENS = 64;

/** For each runner, the ms of each round's prefill and decode. A prompt of several pieces is run only once. */
async function race(runners, ids, rounds, afterRound) {
  const results = runners.map(() => ({ prefill: [], decode: [] }));
  for (const runner of runners) await timeRun(runner, 0, ids.slice(0, WARM_UP_TOKENS), WARM_UP_TOKENS);
  for (let round = 0; round < rounds; round++) {
    // Each round has another runner go first.
    const turns = [...runners.entries()];
    turns.push(...turns.splice(0, round % turns.length));
    if (round === 0 || ids.length <= PIECE) {
      for (const { prefill } of results) prefill.push(0);
      for (let at = 0; at < ids.length; at += PIECE) {
        for (const [i, runner] of turns) {
          results[i].prefill[round] += (await timeRun(runner, at, ids.slice(at, at + PIECE), 1)).prefillMs;
        }
      }
    }
    for (const [i, runner] of turns) {
      const { tokens, decodeMs } = await timeRun(runner, ids.length - 1, ids.slice(-1), DECODED + 1);
      results[i].decode.push(decodeMs);
      results[i].tokens = tokens;
    }
    afterRound?.();
  }
  for (const runner of runners) await runner.dispose();
  return results;
}

const rate = (tokens, times) => figure((1000 * tokens) / median(times));
const ratio = (ours, theirs) => {
  const ratios = speedUps(ours, theirs);
  return ratios.length > 1 ? withQuartiles(ratios) : figure(ratios[0]);
};

let probes;

/** Bytes a ms that one thread reads from memory, now. */
function readingRate() {
  const { call, amount } = probes.memory;
  const began = performance.now();
  call();
  return amount / (performance.now() - began);
}

/** `native: false` leaves out node-llama-cpp. The rest of the row are options of our runner. */
export async function compareRow({ file, prompt = 128, native = true, ...options }, rounds) {
  probes ??= await startProbes('simd128');
  const ours = await startOurs(file, options);
  const peers = { release: await startRelease(file, options) };
  if (native && HAS_NATIVE) peers['node-llama-cpp'] = await startNative(file);
  const limits = [];
  const runners = [ours, ...Object.values(peers)];
  const [mine, ...others] = await race(runners, countingIds(ours.model, prompt), rounds, () =>
    limits.push(readingRate()),
  );

  // A step reads all the weights, and the filled part of the cache.
  const { weightBytes, cacheBytes } = await inspectModel(file, {
    contextLength: CONTEXT_LENGTH,
    cacheBits: options.cacheBits,
  });
  const stepBytes = weightBytes + (cacheBytes * prompt) / CONTEXT_LENGTH;
  const share = median(mine.decode.map((ms, round) => (stepBytes * DECODED) / ms / limits[round]));
  const row = { 'tokens/s': `${rate(prompt, mine.prefill)} / ${rate(DECODED, mine.decode)}` };
  Object.keys(peers).forEach((name, i) => {
    const { prefill, decode, tokens } = others[i];
    row[`over ${name}`] = `${ratio(mine.prefill, prefill)} / ${ratio(mine.decode, decode)}`;
    if (tokens.join() !== mine.tokens.join()) row[`over ${name}`] += ', other tokens';
  });
  row['decode, of the memory limit'] = `${(100 * share).toFixed(0)}% of ${figure(median(limits) / 1e6)} GB/s`;
  return row;
}

export async function compareThreads({ file, prompt = 128, ...options }, rounds) {
  const runners = [await startOurs(file, { ...options, threads: 2 }), await startOurs(file, options)];
  const [two, one] = await race(runners, countingIds(runners[0].model, prompt), rounds);
  return {
    'tokens/s on two threads': `${rate(prompt, two.prefill)} / ${rate(DECODED, two.decode)}`,
    'over one thread': `${ratio(two.prefill, one.prefill)} / ${ratio(two.decode, one.decode)}`,
  };
}
