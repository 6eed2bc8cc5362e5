// Whole models from the usual exporters, against onnxruntime-node.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createKernels } from '../../src/core/index.ts';
import { createSession } from '../../src/onnx/index.ts';
import { Conversation, encoderFeeds, errorOf, forPeer, paddedRows } from '../onnx/feeds.js';
import { exported, requireTool } from './onnx-support.js';

const ort = requireTool('onnxruntime-node');
const kernels = await createKernels();

const FLOAT = 1e-4;
/** Where ONNX Runtime rounds to half floats or to 8 bits, one value that rounds the other way moves all that follows. */
const [HALF, INT8] = [1e-2, 5e-2];
const TOLERANCES = { quantized: INT8, uint8: INT8, q4f16: HALF };

const FORMS = ['', 'quantized', 'uint8', 'q4', 'q4f16', 'qdq'];
const filesOf = (name, forms = ['']) => forms.map((form) => [name, form, TOLERANCES[form] ?? FLOAT]);
const pathOf = (name, form) => exported(name, 'onnx', form ? `model_${form}.onnx` : 'model.onnx');

/** A copy of the builder's file that asks for floats in place of accuracy level 4. */
function writeExactForm(name, form) {
  const text = readFileSync(pathOf(name, form), 'latin1');
  writeFileSync(pathOf(name, 'exact'), text.replaceAll('accuracy_level\x18\x04', 'accuracy_level\x18\x00'), 'latin1');
}
const BUILT = ['smollm2', 'builder-qwen2', 'builder-qwen3', 'builder-gemma2'];
for (const name of BUILT) writeExactForm(name, 'q4');
writeExactForm('builder-half', 'q4f16');

/** onnxruntime-node's binding cannot read a Float16Array, so it gets the bits, as from transformers.js. */
function nativeFeeds(feeds) {
  const tensors = forPeer(ort, feeds);
  for (const tensor of Object.values(tensors)) {
    if (tensor.type === 'float16') tensor.cpuData = new Uint16Array(tensor.data.buffer);
  }
  return tensors;
}

/** The peer's higher levels would turn a QDQ product into one with 8-bit activations. */
const AS_WRITTEN = { graphOptimizationLevel: 'basic' };
/** On x86 without VNNI, its products with signed bytes saturate at 16 bits, unless this makes the weights unsigned. */
const UNSATURATED = { graphOptimizationLevel: 'extended', extra: { session: { x64quantprecision: '1' } } };

async function withBoth(name, form, use) {
  // That setting misses the weights of an If's branches, so the peer gets the same model without the If.
  const peerName = name === 'optimum-merged' && form === 'quantized' ? 'optimum-llama' : name;
  const peer = await ort.InferenceSession.create(pathOf(peerName, form), {
    intraOpNumThreads: 1,
    logSeverityLevel: 3,
    ...(form === 'quantized' ? UNSATURATED : AS_WRITTEN),
  });
  const session = await createSession(pathOf(name, form), { kernels });
  const inputMetadata = session.inputMetadata.filter((input) => peer.inputNames.includes(input.name));
  try {
    return await use(session, { inputMetadata, run: (feeds) => peer.run(nativeFeeds(feeds)) });
  } finally {
    session.dispose();
    await peer.release();
  }
}

async function operatorsOf(session, run) {
  const profile = session.startProfile();
  await run();
  return new Set(profile.stop().rows.map(({ operator }) => operator));
}

describe.each([
  ...filesOf('minilm', ['', 'q4']),
  ...filesOf('optimum-bert', FORMS),
  ...filesOf('classifier', ['', 'quantized']),
  ...['roberta', 'mpnet'].flatMap((family) => filesOf(`optimum-${family}`)),
])('the encoder %s %s', (name, form, tolerance) => {
  test('agrees on batches with padding, and its layers are fused', () =>
    withBoth(name, form, async (session, peer) => {
      for (const [lengths, side] of [
        [[9], 'right'],
        [[9], 'right'],
        [[12, 5, 1], 'right'],
        [[3, 20], 'left'],
      ]) {
        const feeds = encoderFeeds(session, paddedRows(lengths, side));
        const [got, want] = [await session.run(feeds), await peer.run(feeds)];
        for (const output of session.outputNames) expect(errorOf(got[output], want[output])).toBeLessThan(tolerance);
      }
      const operators = await operatorsOf(session, () => session.run(encoderFeeds(session, paddedRows([4]))));
      for (const op of ['Softmax', 'ReduceMean', 'Erf', 'MatMulInteger', 'DequantizeLinear'])
        expect(operators).not.toContain(op);
    }));
});

describe.each([
  ...filesOf('optimum-llama', FORMS),
  ...filesOf('optimum-gpt2', ['', 'quantized']),
  ...filesOf('optimum-merged', ['', 'q4', 'quantized']),
  ...['optimum-qwen3', 'optimum-gemma2', 'builder-llama'].flatMap((name) => filesOf(name)),
  ...BUILT.flatMap((name) => filesOf(name, ['exact'])),
  ['builder-half', 'exact', HALF],
])('the decoder %s %s', (name, form, tolerance) => {
  // ONNX Runtime's GroupQueryAttention knows no padding on the left, so test/onnx compares that with rows on their own.
  // With a windowed cache it takes no padding at all.
  const sides = name.startsWith('optimum') ? ['right', 'left'] : name === 'builder-gemma2' ? [] : ['right'];

  test('agrees on prompts and on each token after them, and keeps its cache', () =>
    withBoth(name, form, async (session, peer) => {
      for (const [lengths, side] of [[[11], 'right'], ...sides.map((side) => [[7, 3, 10], side])]) {
        // ONNX Runtime needs a windowed cache to have its room from the start.
        const [ours, theirs] = [session, peer].map((runner) => new Conversation(runner, { slidingSlots: 11 }));
        for (let step = 0; step < 5; step++) {
          const rows =
            step === 0
              ? paddedRows(lengths, side)
              : paddedRows(
                  lengths.map(() => 1),
                  side,
                  step,
                );
          const [got, want] = [await ours.next(rows), await theirs.next(rows)];
          expect(errorOf(got.logits, want.logits, rows.mask), `step ${step}`).toBeLessThan(tolerance);
          if (step < 4 || lengths.length > 1) continue;
          for (const output of session.outputNames.filter((output) => !ours.isWindowed(output))) {
            expect(errorOf(got[output], want[output]), output).toBeLessThan(tolerance);
          }
        }
      }
      const conversation = new Conversation(session);
      await conversation.next(paddedRows([3]));
      const operators = await operatorsOf(session, () => conversation.next(paddedRows([1])));
      for (const op of ['Softmax', 'ReduceMean', 'Sigmoid', 'Neg', 'MatMulInteger', 'DequantizeLinear'])
        expect(operators).not.toContain(op);
      expect(operators).toContain(name.startsWith('optimum') ? 'AppendCache' : 'com.microsoft.GroupQueryAttention');
    }));
});

// In a deep model, two runtimes that round to 8 bits drift as far from each other as from the floats.
test.each([
  ['smollm2', 'q4', 'exact'],
  ['minilm', 'quantized', ''],
])("%s %s is as near to its float form as ONNX Runtime's result is", async (name, form, floatForm) => {
  const rows = paddedRows([64]);
  const outputOf = async (runner) => {
    const outputs = await (name === 'minilm'
      ? runner.run(encoderFeeds(runner, rows))
      : new Conversation(runner).next(rows));
    return (outputs.logits ?? outputs.last_hidden_state).data;
  };
  const exact = await withBoth(name, floatForm, (_, peer) => outputOf(peer));
  const distanceOf = async (runner) =>
    Math.sqrt((await outputOf(runner)).reduce((sum, x, i) => sum + (x - exact[i]) ** 2, 0));
  const [ours, theirs] = await withBoth(name, form, (...runners) => Promise.all(runners.map(distanceOf)));
  expect(Math.abs(ours / theirs - 1)).toBeLessThan(0.2);
});
