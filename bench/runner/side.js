// A model in the process of one side: see ../support/sides.js.
import { Session } from 'node:inspector/promises';
import { CONTEXT_LENGTH, countingIds, startOurs, timeRun } from './runners.js';

/** Of a prompt, and as many again decoded: V8 takes some dozens of steps to optimize a runner's JavaScript. */
const WARM_UP_TOKENS = 64;

let runner, ids;

export async function load(file, options) {
  runner = await startOurs(file, options);
  ids = countingIds(runner.model, CONTEXT_LENGTH);
  await timeRun(runner, 0, ids.slice(0, WARM_UP_TOKENS), WARM_UP_TOKENS);
}

export const unload = () => runner.dispose();

/** The ms of that part of the prompt. What comes before it has been run. */
export const prefill = async (from, to) => (await timeRun(runner, from, ids.slice(from, to), 1)).prefillMs;

export async function decode(depth, decoded) {
  const { decodeMs, tokens } = await timeRun(runner, depth - 1, [ids[depth - 1]], decoded + 1);
  return { ms: decodeMs, tokens };
}

/** The share of the time of decoding that V8's sampling profiler finds outside wasm. */
export async function javaScriptShare(depth, decoded) {
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  await decode(depth, decoded);
  const { profile } = await session.post('Profiler.stop');
  session.disconnect();
  const samplesIn = (isWanted) =>
    profile.nodes.reduce((sum, { callFrame, hitCount }) => sum + (isWanted(callFrame) ? hitCount : 0), 0);
  // Starting and stopping the profiler is no part of a step.
  const all = samplesIn(({ url, functionName }) => !url.startsWith('node:inspector') && functionName !== 'dispatch');
  return 1 - samplesIn(({ url }) => url.startsWith('wasm:')) / all;
}
