import { median } from '../support/interleave.js';

const ROUNDS = 5;
const DECODED = 32;
const someIds = (length) => Array.from({ length }, (_, i) => 10 + ((i * 37) % 200));

/** Generates after the first `position` tokens of the session, and gives its stats and tokens. */
export async function generateAt(session, position, prompt, options) {
  session.rewind(position);
  const made = [];
  for await (const { token } of session.generate(prompt, { stopTokens: [], ...options })) made.push(token);
  return { ...session.stats, made };
}

/** The share of wall time outside matmul. It includes the profiler's own cost, so it is an upper bound. */
async function shareOutsideMatmul({ kernels }, session, position) {
  const profile = kernels.startProfile();
  const began = performance.now();
  await generateAt(session, position, [1], { maxTokens: DECODED });
  const ms = performance.now() - began;
  return 1 - profile.stop().rows.reduce((sum, row) => sum + (row.op === 'matmul' ? row.ms : 0), 0) / ms;
}

async function measureDecode(model, session, position) {
  const [speeds, shares] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    speeds.push((await generateAt(session, position, [1], { maxTokens: DECODED })).decodeTokensPerSecond);
    shares.push(await shareOutsideMatmul(model, session, position));
  }
  const [speed, share] = [median(speeds), 100 * median(shares)].map((value) => value.toFixed(1));
  console.log(`decode from position ${position}: ${speed} tokens/s, ${share}% outside matmul`);
}

export async function measureSpeed(model) {
  const session = model.session();
  const speeds = [];
  for (let round = 0; round < ROUNDS; round++) {
    speeds.push((await generateAt(session, 0, someIds(128), { maxTokens: 1 })).prefillTokensPerSecond);
  }
  console.log(`prefill of 128: ${median(speeds).toFixed(1)} tokens/s`);
  await measureDecode(model, session, 16);
  session.dispose();
}

export async function measureLongContext(model) {
  const session = model.session();
  const { prefillTokensPerSecond } = await generateAt(session, 0, someIds(2000), { maxTokens: 1 });
  console.log(`prefill of 2000: ${prefillTokensPerSecond.toFixed(1)} tokens/s`);
  await measureDecode(model, session, 2000);
  session.dispose();
}
