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

/** Kernels that add the time of each matmul to `clock.ms`. A profile would too, but its counting costs more. */
export function withMatmulClock(kernels) {
  const clock = { ms: 0 };
  function matmul(x, w, options) {
    const began = performance.now();
    const result = kernels.matmul(x, w, options);
    clock.ms += performance.now() - began;
    return result;
  }
  return { ...kernels, matmul, clock };
}

async function shareOutsideMatmul({ kernels: { clock } }, session, position) {
  clock.ms = 0;
  const began = performance.now();
  await generateAt(session, position, [1], { maxTokens: DECODED });
  return 1 - clock.ms / (performance.now() - began);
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
