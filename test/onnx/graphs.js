// Builds ONNX models in code, and runs them on onnxruntime-web for the right answers.
import * as ort from 'onnxruntime-web';
import { expect, onTestFinished } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { createKernels } from '../../src/core/index.ts';
import { createSession } from '../../src/onnx/index.ts';
import { onnxBytes } from '../support/onnx.js';
import { errorOf, float32, forPeer, int64 } from './feeds.js';

ort.env.wasm.numThreads = 1;
export { ort };
export const kernels = await createKernels();

export const CODES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  bfloat16: 16,
  uint4: 21,
  int4: 22,
};
const CONTRIB =
  /^(MatMulNBits|GatherBlockQuantized|GroupQuery|MultiHead|EmbedLayer|Skip|BiasGelu|FastGelu|QuickGelu)|^ms\./;
const FLOAT_ATTRIBUTES = ['epsilon', 'alpha', 'beta', 'scale', 'softcap'];

const tensorProto = (name, { type, dims, data }) => ({
  ...{ name, dims, type: CODES[type] },
  raw: new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
});

function attributeProto([name, value]) {
  if (typeof value === 'string') return { name, kind: 3, text: value };
  if (Array.isArray(value)) return { name, kind: 7, ints: value };
  if (value.nodes) return { name, kind: 5, graph: value };
  if (value.data) return { name, kind: 4, tensor: tensorProto('', value) };
  return FLOAT_ATTRIBUTES.includes(name) ? { name, kind: 1, float: value } : { name, kind: 2, int: value };
}

const valueProto = (name, type, dims) => ({
  name,
  type: {
    tensor: {
      type: CODES[type],
      shape: dims && { dims: dims.map((size) => (typeof size === 'string' ? { name: size } : { size })) },
    },
  },
});

export class GraphBuilder {
  nodes = [];
  initializers = [];
  inputs = [];
  count = 0;

  constructor(seed = 1, prefix = 'v') {
    Object.assign(this, { random: new Random(seed), prefix });
  }

  noise(dims, size = 1) {
    return float32(
      Array.from({ length: dims.reduce((a, b) => a * b, 1) }, () => (2 * this.random.next() - 1) * size),
      dims,
    );
  }

  bytes(dims, type = 'uint8', length = dims.reduce((a, b) => a * b, 1)) {
    return { type, dims, data: Uint8Array.from({ length }, () => this.random.integer(0, 255)) };
  }

  input(name, type, dims) {
    this.inputs.push(valueProto(name, type, dims));
    return name;
  }

  /** A number stands for a float, and an array for 64-bit integers. */
  constant(value) {
    if (typeof value === 'string' || value === undefined) return value ?? '';
    const name = `${this.prefix}${this.count++}`;
    this.initializers.push(
      tensorProto(name, typeof value === 'number' ? float32([value], []) : Array.isArray(value) ? int64(value) : value),
    );
    return name;
  }

  /** Returns the name of the output. `outputs` is a list instead, where true asks for a new name. */
  op(op, inputs, attributes = {}, outputs) {
    const names = (outputs ?? [true]).map((name) => (name === true ? `${this.prefix}${this.count++}` : name));
    const [domain, type] = [CONTRIB.test(op) ? 'com.microsoft' : '', op.replace('ms.', '')];
    const node = { op: type, domain, inputs: inputs.map((input) => this.constant(input)), outputs: names };
    this.nodes.push({ ...node, attributes: Object.entries(attributes).map(attributeProto) });
    return outputs ? names : names[0];
  }

  /** Each output is a name, or a name and a type that is not float32. */
  graph(outputs) {
    const { nodes, initializers, inputs } = this;
    return {
      name: this.prefix,
      nodes,
      initializers,
      inputs,
      outputs: outputs.map((output) => valueProto(...[output, 'float32'].flat().slice(0, 2))),
    };
  }

  model(outputs, opset = 21) {
    return onnxBytes(this.graph(outputs), opset);
  }
}

/** A session that lasts as long as the test. */
export async function open(model, options) {
  const session = await createSession(model, { kernels, ...options });
  onTestFinished(() => session.dispose());
  return session;
}

/** The graph as it is written, since ONNX Runtime's own fusions change results. */
export async function openPeer(model) {
  const peer = await ort.InferenceSession.create(model, { graphOptimizationLevel: 'disabled', logSeverityLevel: 4 });
  onTestFinished(() => peer.release());
  return { inputMetadata: peer.inputMetadata, run: (feeds) => peer.run(forPeer(ort, feeds)) };
}

/** Runs each set of feeds, and returns the operators and the kernels that the last took. */
export async function expectAsPeer(model, feedSets, { tolerance = 1e-5, label = '', ...options } = {}) {
  const [session, peer] = [await open(model, options), await openPeer(model)];
  for (const [run, feeds] of feedSets.entries()) {
    const [got, want] = [await session.run(feeds), await peer.run(feeds)];
    for (const name of session.outputNames)
      expect(errorOf(got[name], want[name]), `${label} run ${run}, ${name}`).toBeLessThan(tolerance);
  }
  const profile = session.startProfile();
  await session.run(feedSets.at(-1));
  const { rows } = profile.stop();
  return {
    operators: new Set(rows.map(({ operator }) => operator)),
    routes: rows.filter(({ op }) => op).map(({ op, route }) => `${op} ${route}`),
  };
}
