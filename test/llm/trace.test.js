import { describe, expect, it } from 'vitest';
import { encodeSafetensors } from '../../src/formats/safetensors-writer.js';
import { parseSafetensorsHeader } from '../../src/formats/safetensors.js';
import { traceModel } from '../../src/llm/index.js';
import { BF16, F16, roundToFormat } from '../../src/oracle/floats.js';
import { compareTrace } from '../../src/reference/index.js';
import { readTrace } from '../../src/reference/trace/files.js';
import { FAMILIES } from '../support/models-cases.js';
import { ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { blobOf, folderOf, load, logitsOf, someIds } from './helpers.js';

const IDS = someIds(9);
const llama = tinyModel();

/** A port: the runner itself, with `change` applied to each step's output, and so to all that follows. */
async function dumpOf(model, change = () => {}) {
  const dump = {};
  const session = model.watchedSession((step, run) => {
    run();
    const name = step.layer === undefined ? step.name : `layers.${step.layer}.${step.name}`;
    change(step.output.data, name, step.width);
    dump[name] = step.output.data.slice();
  });
  await session.forward(IDS, { logits: 'all' });
  session.dispose();
  return dump;
}

const roundingTo = (format) => (values) => values.set(values.map((value) => roundToFormat(value, format)));

async function traced(source = folderOf(llama), options) {
  const model = await load(source, options);
  return { model, trace: await traceModel(model, IDS) };
}

describe('a trace', () => {
  it.each(Object.entries(FAMILIES))(
    'of %s ends in its logits, passes f16, and finds a fault in each step',
    async (_, settings) => {
      const { model, trace } = await traced(folderOf(tinyModel(settings)));
      const { steps, tensors } = readTrace(trace);
      expect(tensors.get('lm_head').read()).toEqual(await logitsOf(model, IDS));
      expect(compareTrace(trace, await dumpOf(model, roundingTo(F16)))).toMatchObject({
        ok: true,
        precision: 'f16',
        missingSteps: 0,
      });
      for (const { name: faulty } of steps.filter(({ name }) => !/^layers\.[^1]/.test(name))) {
        const dump = await dumpOf(model, (values, name, width) => name === faulty && (values[4 * width + 3] += 0.01));
        expect(compareTrace(trace, dump).first).toMatchObject({ name: faulty, tokens: [4], worst: { column: 3 } });
      }
    },
  );

  it('is the same in chunks, and with any activations', async () => {
    const whole = await traced(undefined, { quantize: {}, activations: 'f32' });
    const chunked = await traced(undefined, { quantize: {}, chunkLength: 4 });
    expect(compareTrace(whole.trace, chunked.trace).steps.every(({ error }) => error === 0)).toBe(true);
  });

  it("has transformers' order of columns also from GGUF, and takes a dump in llama.cpp's", async () => {
    const [folder, gguf] = [await traced(), await traced(blobOf(ggufContents(llama)))];
    expect(compareTrace(gguf.trace, await dumpOf(folder.model))).toMatchObject({
      ok: true,
      queryOrder: 'transformers',
    });
    const [halves, pairs] = [await dumpOf(folder.model), await dumpOf(gguf.model)];
    expect(compareTrace(folder.trace, pairs)).toMatchObject({ ok: true, queryOrder: 'llama.cpp' });
    expect(compareTrace(folder.trace, { ...pairs, 'layers.0.k': halves['layers.0.k'] }).first.name).toBe('layers.0.k');
  });

  it('needs an exact KV cache', () =>
    expect(traced(undefined, { cacheBits: 8 })).rejects.toThrow(/cacheBits must be 32/));

  it.each([[[]], [[1, 9999]], [undefined]])('refuses the prompt %j', async (prompt) =>
    expect(traceModel(await load(folderOf(llama)), prompt)).rejects.toThrow(/prompt/),
  );
});

describe('a dump', () => {
  it('is held to its precision', async () => {
    const { model, trace } = await traced(undefined, { quantize: {}, activations: 'f32' });
    const narrow = await dumpOf(model, roundingTo(BF16));
    expect(compareTrace(trace, narrow)).toMatchObject({ ok: true, precision: 'bf16' });
    expect(compareTrace(trace, narrow, { precision: 'f32' }).ok).toBe(false);
    const int8 = await dumpOf(await load(folderOf(llama), { quantize: {} }));
    expect([compareTrace(trace, int8).first.name, compareTrace(trace, int8, { precision: 'int8' }).ok]).toEqual([
      'layers.0.q',
      true,
    ]);
  });

  it.each([NaN, Infinity, 0])('departs where a step is all %s', async (value) => {
    const { model, trace } = await traced();
    const dump = await dumpOf(model);
    dump['layers.1.o'].fill(value);
    expect(compareTrace(trace, dump)).toMatchObject({ ok: false, precision: 'f32', first: { name: 'layers.1.o' } });
  });

  it('fails with a misnamed step, unless that is to be ignored', async () => {
    const { model, trace } = await traced();
    const { 'layers.1.o': o, ...others } = await dumpOf(model);
    const dump = { ...others, 'layer.1.o': o.fill(0) };
    const report = compareTrace(trace, dump);
    expect(report).toMatchObject({ ok: false, first: undefined, unknownNames: ['layer.1.o'] });
    expect(String(report)).toMatch(/^Not compared.*layer\.1\.o/);
    expect(compareTrace(trace, dump, { ignore: ['layer.1.o'] })).toMatchObject({ ok: true, missingSteps: 1 });
  });

  it('departs with zeros under any margin, and where the trace is not finite', async () => {
    const { trace } = await traced();
    const right = readTrace(trace).tensors.get('final_norm').read();
    expect(compareTrace(trace, { final_norm: right.map(() => 0) }, { margin: 1e9 }).ok).toBe(false);
    const { offset } = parseSafetensorsHeader(trace, 'trace').tensors.find(({ name }) => name === 'final_norm');
    new DataView(trace.buffer).setFloat32(offset, Infinity, true);
    expect(compareTrace(trace, { final_norm: right }).first).toMatchObject({ name: 'final_norm', tokens: [0] });
  });

  it('may hold a few steps, by heads or of the last token alone', async () => {
    const { model, trace } = await traced();
    const { 'layers.0.v': v, 'layers.1.attention': attention, lm_head: logits } = await dumpOf(model);
    const byHeads = v.map((_, at) => v[((at >> 4) % 9) * 32 + Math.floor(at / 144) * 16 + (at % 16)]);
    attention[2 * 64 + 40] += 1;
    const tensors = [
      { name: 'layers.0.v', shape: [1, 2, 9, 16], data: byHeads },
      { name: 'layers.1.attention', shape: [9, 4, 16], data: attention },
      { name: 'lm_head', shape: [264], data: logits.subarray(-264) },
      { name: 'mine', shape: [1], data: new Float32Array(1) },
    ];
    const report = compareTrace(trace, encodeSafetensors(tensors.map((tensor) => ({ ...tensor, dtype: 'F32' }))));
    expect(report.steps.map(({ ok }) => ok)).toEqual([true, false, true]);
    expect(report.lastTokenSteps).toBe(1);
    expect(String(report)).toMatch(
      /layers.1.attention[^]*depart: 2 \(of[^]*Heads.*: 2\.[^]*agrees is layers.0.v[^]*layers.0.q_rope[^]*mine/,
    );
  });

  it.each([
    [{ ids: [0, ...IDS.slice(1)], embedding: [] }, /token 0 is 0, not 11/],
    [{ embedding: new Float32Array(100) }, /embedding must have the shape \[9, 64\]/],
    [{ 'model.embed_tokens': [] }, /names no step/],
  ])('is refused with its cause: %#', async (dump, message) => {
    const { trace } = await traced();
    expect(() => compareTrace(trace, dump)).toThrow(message);
  });
});
