// node bench/runner/sessions.js [--sessions 1,2,4,8,16] [--rounds N] [--threads N] [--wide] [--model FILE]
// The decode throughput of several replies at once, beside the same replies in turn and llama.cpp's llama-batched-bench.
// `--wide` turns on wideVectors. It ends with the memory of a short session, and the time and memory of a fork.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createKernels } from 'nibblekit';
import { loadModel } from 'nibblekit/llm';
import { llamaCppSource, smollm2 } from '../../test/support/models-real.js';
import { MACHINE } from '../support/data.js';
import { figure, median, speedUps, withQuartiles } from '../support/interleave.js';
import { countingIds } from './runners.js';

const PROMPT = 16;
const DECODED = 16;
const FORKED = 1000;
const NATIVE = join(llamaCppSource(), 'build/bin/llama-batched-bench');

const { values } = parseArgs({
  options: {
    sessions: { type: 'string', default: '1,2,4,8,16' },
    rounds: { type: 'string', default: '5' },
    threads: { type: 'string', default: '1' },
    wide: { type: 'boolean', default: false },
    model: { type: 'string' },
  },
});
const [file, threads] = [values.model ?? smollm2('q4_0'), Number(values.threads)];
const kernels = await createKernels({ threads, wideVectors: values.wide });
const model = await loadModel(file, { kernels });
const ids = countingIds(model, FORKED);

async function timed(work) {
  const began = performance.now();
  const result = await work();
  return { result, ms: performance.now() - began };
}

/** Each token is one row of a pass: the first runs the last token of the prompt again. */
async function reply(session) {
  session.rewind(PROMPT);
  const tokens = [];
  for await (const { token } of session.generate([], { maxTokens: DECODED, stopTokens: [] })) tokens.push(token);
  return tokens.join();
}

async function inTurn(sessions) {
  const replies = [];
  for (const session of sessions) replies.push(await reply(session));
  return replies;
}

/** The ms in which llama.cpp decodes as much. A run of one sequence warms it up first. */
function nativeMs(count) {
  const flags = { m: file, t: threads, tb: threads, c: 256 * count, npp: PROMPT, ntg: DECODED, npl: `1,${count}` };
  const list = Object.entries(flags).flatMap(([name, value]) => [`-${name}`, String(value)]);
  const output = execFileSync(NATIVE, [...list, '--output-format', 'jsonl'], { encoding: 'utf8', stdio: 'pipe' });
  return 1000 * JSON.parse(output.match(/^\{.*\}$/gm).at(-1)).t_tg;
}

async function throughputRow(count) {
  const sessions = Array.from({ length: count }, () => model.session());
  await Promise.all(sessions.map((session, i) => session.forward(ids.slice(3 * i, 3 * i + PROMPT))));
  const atOnce = () => Promise.all(sessions.map(reply));
  await atOnce();
  const [together, apart, native] = [[], [], []];
  for (let round = 0; round < Number(values.rounds); round++) {
    const [shared, alone] = [await timed(atOnce), await timed(() => inTurn(sessions))];
    if (shared.result.join() !== alone.result.join()) throw new Error('the replies differ when they run at once');
    together.push(shared.ms);
    apart.push(alone.ms);
    if (existsSync(NATIVE)) native.push(nativeMs(count));
  }
  for (const session of sessions) session.dispose();
  const rate = (times) => figure((1000 * count * DECODED) / median(times));
  const beside = native.length > 0 ? [rate(native), withQuartiles(speedUps(together, native))] : ['', ''];
  return [count, rate(together), withQuartiles(speedUps(together, apart)), ...beside];
}

/** What `make` and a few tokens add to the memory in use, with the time that `make` and the first token take. */
async function costOf(make) {
  const before = kernels.memoryUsage().usedBytes;
  const { result: session, ms } = await timed(async () => {
    const made = make();
    await made.forward(ids.slice(0, 1));
    return made;
  });
  await session.forward(ids.slice(1, 8));
  return { session, ms, memory: `${((kernels.memoryUsage().usedBytes - before) / 1e6).toFixed(1)} MB` };
}

console.log([MACHINE, `${threads} thread(s)`, ...kernels.info.notes].join('; '));
if (!existsSync(NATIVE)) console.log(`There is no ${NATIVE}: see bench/runner/build-llama.js.`);
console.log('| Sessions | Tokens/s | Over one by one | llama.cpp, tokens/s | Over llama.cpp |\n|--:|--:|--:|--:|--:|');
for (const count of values.sessions.split(',')) console.log(`| ${(await throughputRow(Number(count))).join(' | ')} |`);

const [first, second] = [await costOf(() => model.session()), await costOf(() => model.session())];
console.log(`\nA session of 8 tokens: ${first.memory} with the model's scratch, and ${second.memory} for the next`);
first.session.rewind(0);
const prefill = await timed(() => first.session.forward(ids));
const fork = await costOf(() => first.session.fork());
console.log(`A fork of ${FORKED} tokens: ${fork.memory}, and ${figure(fork.ms)} ms with its first token`);
console.log(`Their prefill: ${figure(prefill.ms)} ms`);
kernels.dispose();
