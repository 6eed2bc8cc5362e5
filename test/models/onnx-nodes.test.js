// ONNX's own tests of single nodes. Each must pass, or be refused when its session is made.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createKernels } from '../../src/core/index.ts';
import { decodeHalf } from '../../src/encodings/floats.ts';
import { createSession, UnsupportedGraphError } from '../../src/onnx/index.ts';
import { OPERATORS } from '../../src/onnx/operators/table.ts';
import { TYPES } from '../../src/onnx/types.ts';
import { exported } from './onnx-support.js';

/** These expect log(1 + x) for a tiny x from a graph that rounds 1 + x first, which no runtime can give. */
const UNATTAINABLE = /^test_logsoftmax_small_log_probability_.*_expanded/;
const CASES = JSON.parse(readFileSync(exported('node-cases', 'cases.json'), 'utf8')).filter(
  ({ name }) => !UNATTAINABLE.test(name),
);
const kernels = await createKernels();

const tensorOf = ({ type, dims, base64 }) => ({
  type,
  dims,
  data: new TYPES[type].Stored(Uint8Array.from(Buffer.from(base64, 'base64')).buffer),
});

const numbersOf = ({ type, data }) =>
  type === 'float16' ? Array.from(new Uint16Array(data.buffer), (bits) => decodeHalf(bits)) : Array.from(data, Number);

/** What is wrong with an output, by the test's own tolerances. */
function faultOf(got, want, { rtol, atol }) {
  if (got.type !== want.type || `${got.dims}` !== `${want.dims}`)
    return `${got.type}[${got.dims}], not ${want.type}[${want.dims}]`;
  const [values, wanted] = [got, want].map(numbersOf);
  const isClose = (x, y) =>
    x === y || (x !== x && y !== y) || (got.type.startsWith('float') && Math.abs(x - y) <= atol + rtol * Math.abs(y));
  const at = wanted.findIndex((value, i) => !isClose(values[i], value));
  return at < 0 ? undefined : `${values[at]}, not ${wanted[at]}, at ${at}`;
}

async function outcomeOf(entry) {
  let session;
  try {
    session = await createSession(exported('node-cases', `${entry.name}.onnx`), { kernels });
    const feeds = Object.fromEntries(session.inputNames.map((name, i) => [name, tensorOf(entry.inputs[i])]));
    // The second run replays the first.
    const runs = [await session.run(feeds), await session.run(feeds)];
    const faults = runs.flatMap((outputs) =>
      session.outputNames.map((name, i) => faultOf(outputs[name], tensorOf(entry.outputs[i]), entry)),
    );
    return faults.find(Boolean) ?? 'passed';
  } catch (error) {
    return error instanceof UnsupportedGraphError ? 'refused' : error.message;
  } finally {
    session?.dispose();
  }
}

test('each node test passes or is refused, and each operator passes some', async () => {
  const results = [];
  for (const entry of CASES) results.push({ ...entry, outcome: await outcomeOf(entry) });
  const having = (wanted) => results.filter(({ outcome }) => outcome === wanted);
  const isClaimed = ({ operators }) =>
    operators.every((op) => op in OPERATORS || ['Constant', 'Identity'].includes(op));
  const refused = having('refused');
  console.log(
    `${having('passed').length} pass, and ${refused.length} are refused, of which ${refused.filter(isClaimed).length} have only our operators`,
  );

  const wrong = results.filter(({ outcome }) => !['passed', 'refused'].includes(outcome));
  expect(wrong.map(({ name, outcome }) => `${name}: ${outcome}`)).toEqual([]);
  const tested = new Set(having('passed').flatMap(({ operators }) => operators));
  const untested = Object.keys(OPERATORS).filter((op) => !op.startsWith('com.microsoft') && !tested.has(op));
  expect(untested).toEqual(['SimplifiedLayerNormalization']);
});
