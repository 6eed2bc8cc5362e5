// Records every step of a forward pass, and measures how much rounding can move each.
import { checkOptions, outOfRange, wrongType } from '../common/arguments.js';
import { Random } from '../common/random.js';
import { encodeSafetensors } from '../formats/safetensors-writer.js';
import { IDS, relativeError, toHalvesOrder, TRACE_FORMAT, TRACE_VERSION, type TracedStep } from '../formats/trace.js';
import type { Activations } from '../core/index.js';
import { Model } from './model.js';
import type { Step } from './run/steps.js';
import { checkSignal } from '../common/signal.js';
import { checkTokens } from './tokens.js';

/** The largest relative error of rounding to f16. */
const HALF_ROUNDING = 2 ** -11;
/** A few directions carry much of the error, so one draw of the noise may come out low. */
const NOISE_SEEDS = [1, 2, 3];
const MAX_TRACE_BYTES = 2 ** 30;
const QUERY_OR_KEY = /^[qk](_|$)/;

interface Recorded extends TracedStep {
  width: number;
  values: Float32Array;
}

type Visit = (name: string, step: Step) => void;
const isQuantized = (step: Step): boolean => step.kind === 'linear' && !step.weight.matrix.type;

/** One pass, whatever activations the model was loaded with. `visit` sees each step after it has run. */
async function pass(model: Model, ids: number[], activations: Activations, visit: Visit, signal?: AbortSignal) {
  const session = model.watchedSession((step, run) => {
    signal?.throwIfAborted();
    if (step.kind === 'linear' && isQuantized(step)) {
      model.kernels.matmul(step.input, step.weight.matrix, { activations, bias: step.weight.bias, out: step.output });
    } else {
      run();
    }
    visit(step.layer === undefined ? step.name : `layers.${step.layer}.${step.name}`, step);
  });
  try {
    await session.forward(ids, { logits: 'all' });
  } finally {
    session.dispose();
  }
}

function checkSize(widths: Iterable<number>, tokens: number): void {
  const most = Math.floor(MAX_TRACE_BYTES / 4 / [...widths].reduce((sum, width) => sum + width));
  if (tokens > most) throw outOfRange('the number of tokens', `at most ${most}, for a trace of 1 GiB`, tokens);
}

/** Adds to each value an error of the size that rounding it to f16 would. */
function addNoise({ output }: Step, random: Random): void {
  const { data } = output;
  for (let i = 0; i < data.length; i++) data[i] *= 1 + (2 * random.next() - 1) * HALF_ROUNDING;
}

/** Raises each token's entry of `errors` to its error in this step. */
function noteErrors({ output: { data }, position, width }: Step, { values }: Recorded, errors: number[]): void {
  const rowOf = (rows: Float32Array, row: number) => rows.subarray(row * width, (row + 1) * width);
  for (let token = position; token < position + data.length / width; token++) {
    const error = relativeError(rowOf(data, token - position), rowOf(values, token));
    errors[token] = Math.max(errors[token] ?? 0, Number(error.toPrecision(2)));
  }
}

function encode(model: Model, ids: number[], steps: Recorded[]): Uint8Array {
  const { headDim, rope, architecture } = model.config;
  const tensors = steps.map(({ name, width, values, isRotary }) => ({
    name,
    dtype: 'F32',
    shape: [ids.length, width],
    data: isRotary && rope.interleaved ? toHalvesOrder(values, headDim) : values,
  }));
  const described = JSON.stringify(steps.map((step) => ({ ...step, width: undefined, values: undefined })));
  return encodeSafetensors([{ name: IDS, dtype: 'I32', shape: [ids.length], data: Int32Array.from(ids) }, ...tensors], {
    format: TRACE_FORMAT,
    version: TRACE_VERSION,
    architecture,
    steps: described,
  });
}

/** The bytes of a safetensors file with the output of every step, for `compareTrace`. It runs the prompt four or five times. */
export async function traceModel(
  model: Model,
  prompt: string | ArrayLike<number>,
  options: { parseSpecial?: boolean; signal?: AbortSignal } = {},
): Promise<Uint8Array> {
  if (!(model instanceof Model)) throw wrongType('model', 'the awaited result of loadModel', model);
  const { parseSpecial, signal } = checkOptions(options, ['parseSpecial', 'signal']);
  checkSignal(signal);
  const { vocabSize, headDim, cacheBits } = model.config;
  if (cacheBits !== 32) throw outOfRange("the model's cacheBits", '32, for an exact trace', cacheBits);
  const ids =
    typeof prompt === 'string' ? model.encode(prompt, { parseSpecial }) : checkTokens('prompt', prompt, vocabSize);
  if (ids.length === 0) throw new RangeError('prompt must have at least one token');

  const layout = new Map<string, Step>();
  await pass(model, ids.slice(0, 1), 'f32', (name, step) => layout.set(name, step), signal);
  checkSize(
    [...layout.values()].map(({ width }) => width),
    ids.length,
  );
  const steps = new Map<string, Recorded>();
  for (const [name, step] of layout) {
    const isRotary = QUERY_OR_KEY.test(step.name) || undefined;
    const hasHeads = isRotary || step.name === 'v' || step.kind === 'attention';
    const values = new Float32Array(ids.length * step.width);
    steps.set(name, {
      name,
      halfErrors: [],
      headDim: hasHeads ? headDim : undefined,
      isRotary,
      width: step.width,
      values,
    });
  }

  const record: Visit = (name, { output, position, width }) =>
    steps.get(name)!.values.set(output.data, position * width);
  await pass(model, ids, 'f32', record, signal);
  const measure =
    (field: 'halfErrors' | 'int8Errors', random: Random): Visit =>
    (name, step) => {
      const recorded = steps.get(name)!;
      addNoise(step, random);
      noteErrors(step, recorded, (recorded[field] ??= []));
    };
  for (const seed of NOISE_SEEDS) await pass(model, ids, 'f32', measure('halfErrors', new Random(seed)), signal);
  if ([...layout.values()].some(isQuantized))
    await pass(model, ids, 'int8-block', measure('int8Errors', new Random(0)), signal);
  return encode(model, ids, [...steps.values()]);
}
