// nibblekit/onnx beside onnxruntime-web and onnxruntime-node, all under transformers.js and on one thread.
//
//   npm run install:onnx
//   TARGET/py-builder/bin/python test/models/onnx-exports.py TARGET/models smollm2-q8
//   npm run bench:onnx -- TARGET [decode] [prefill] [q8] [q4] [fp32]
//
// TARGET is the folder of test/support/models-setup.sh. The last three choices are MiniLM's files.
import { join, resolve } from 'node:path';
import { MACHINE, printTable } from '../support/data.js';
import { figure, median, speedUps, withQuartiles } from '../support/interleave.js';
import { load, transformers, VERSIONS } from './runtimes.js';

const [target, ...chosen] = process.argv.slice(2);
if (!target) throw new Error('usage: npm run bench:onnx -- TARGET [decode] [prefill] [q8] [q4] [fp32]');
const { AutoModel, AutoModelForCausalLM, Tensor } = transformers;
const [WEB, NATIVE] = ['onnxruntime-web', 'onnxruntime-node'];

function inputsOf(length, round) {
  const row = (value) =>
    new Tensor(
      'int64',
      BigInt64Array.from({ length }, (_, i) => BigInt(value(i))),
      [1, length],
    );
  return { input_ids: row((i) => 1000 + ((i * 7919 + round * 31) % 9000)), attention_mask: row(() => 1) };
}

/** The milliseconds that each of `count` tokens took, the first with its prompt. */
async function generationTimes(model, promptLength, count, round) {
  const stamps = [];
  const streamer = { put: () => stamps.push(performance.now()), end() {} };
  await model.generate({
    ...inputsOf(promptLength, round),
    max_new_tokens: count,
    min_new_tokens: count,
    do_sample: false,
    streamer,
  });
  return stamps.slice(1).map((stamp, i) => stamp - stamps[i]);
}

async function encodingTime(model, round) {
  const times = [];
  for (let i = 0; i < 3; i++) {
    const [inputs, started] = [inputsOf(128, 3 * round + i), performance.now()];
    await model(inputs);
    times.push(performance.now() - started);
  }
  return median(times);
}

/** Each entry is a runtime, a folder and a dtype. The first is ours, and the others are measured against it. */
const SMOLLM2 = [
  ['nibblekit', 'smollm2', 'q4'],
  [WEB, 'smollm2', 'q4'],
  [WEB, 'smollm2-q8', 'q8'],
  [NATIVE, 'smollm2', 'q4'],
];
const miniLm = (dtype) =>
  ['nibblekit', "nibblekit, 'int8-block'", WEB, NATIVE].map((runtime) => [runtime, 'minilm', dtype]);
const ENCODE = {
  AutoClass: AutoModel,
  rounds: 9,
  time: (model, _, round) => encodingTime(model, round),
};
const TASKS = [
  {
    ...{
      name: 'decode',
      title: 'SmolLM2-135M, ms a token after a prompt of 16',
      AutoClass: AutoModelForCausalLM,
      entries: SMOLLM2,
      rounds: 5,
    },
    // onnxruntime-web takes a large part of a second for each token of a q4 file.
    time: async (model, [runtime, , dtype], round) =>
      median((await generationTimes(model, 16, runtime === WEB && dtype === 'q4' ? 4 : 33, round)).slice(1)),
  },
  {
    ...{
      name: 'prefill',
      title: 'SmolLM2-135M, ms for a prompt of 128',
      AutoClass: AutoModelForCausalLM,
      entries: SMOLLM2,
      rounds: 5,
    },
    time: async (model, _, round) => (await generationTimes(model, 128, 1, round))[0],
  },
  ...['q8', 'q4', 'fp32'].map((dtype) => ({
    ...ENCODE,
    name: dtype,
    title: `MiniLM as ${dtype}, ms for 128 tokens`,
    entries: miniLm(dtype).filter((_, i) => i !== 1 || dtype !== 'fp32'),
  })),
];

console.log(`${MACHINE}\n${VERSIONS}`);
for (const { name, title, AutoClass, entries, rounds, time } of TASKS) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const models = [];
  for (const [runtime, folder, dtype] of entries)
    models.push(await load(AutoClass, join(resolve(target), 'models/onnx', folder), dtype, runtime));
  const times = entries.map(() => []);
  // The first round warms up.
  for (let round = 0; round <= rounds; round++) {
    for (const [i, model] of models.entries()) times[i][Math.max(round - 1, 0)] = await time(model, entries[i], round);
  }
  console.log(title);
  printTable(
    entries.map(([runtime, , file], i) => ({
      ...{ runtime, file, ms: figure(median(times[i])) },
      'nibblekit is this much faster': i === 0 ? '' : withQuartiles(speedUps(times[0], times[i])),
    })),
  );
  for (const model of models) await model.dispose();
}
