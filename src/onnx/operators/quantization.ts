// Quantization node by node, in JavaScript. Around a constant matrix these nodes are fused into its product or look-up.
import type { Step } from '../run/step.js';
import { reshaped, type Value } from '../run/value.js';
import { broadcast, sliced } from '../run/views.js';
import { countOf, isInteger, sameItems, typeOfCode } from '../types.js';
import { mapped, roundEven } from './elementwise.js';
import { axisOf, expect, misfit, type Operator, operator } from './operator.js';
import { limitsOf } from './reductions.js';

const { fround } = Math;

/** Scales or zero points in a shape that broadcasts to x: one in all, one for each index of an axis, or one for each block. */
function spread(step: Step, x: Value, given: Value, attributes: { axis: number; block_size: number }): Value {
  if (countOf(given.dims) === 1 && given.dims.length < 2) return reshaped(given, []);
  const [axis, blockSize] = [axisOf(attributes.axis, x), attributes.block_size];
  const size = x.dims[axis];
  expect(sameItems(given.dims, blockSize ? x.dims.with(axis, Math.ceil(size / blockSize)) : [size]), () =>
    misfit(x, given),
  );
  if (!blockSize) return reshaped(given, x.dims.map(() => 1).with(axis, size));
  const repeats = Math.min(blockSize, size);
  const blocks = broadcast(
    step,
    reshaped(given, given.dims.toSpliced(axis + 1, 0, 1)),
    given.dims.toSpliced(axis + 1, 0, repeats),
  );
  return sliced(step, reshaped(blocks, given.dims.with(axis, given.dims[axis] * repeats)), axis, 0, size);
}

const saturating = (least: number, most: number) => (x: number, scale: number, zero: number) =>
  Math.min(Math.max(roundEven(fround(x / scale)) + zero, least), most);

const linearly = (step: Step, [x, ...parameters]: Value[], attributes: { axis: number; block_size: number }) => [
  x,
  ...[parameters[0], parameters[1] ?? step.host([], () => {}, 'uint8')].map((given) =>
    spread(step, x, given, attributes),
  ),
];

export const QUANTIZATION: Record<string, Operator> = {
  DequantizeLinear: operator({
    inputs: 'x scale zero_point?',
    attributes: { axis: 1, block_size: 0, output_dtype: 0 },
    type: ({ inputs }, { output_dtype: code }) => (code ? typeOfCode(code) : inputs[1]!.type),
    run: (step, inputs, attributes) =>
      mapped(step, linearly(step, inputs, attributes), (code, scale, zero) => (code - zero) * scale),
  }),
  QuantizeLinear: operator({
    inputs: 'x scale zero_point?',
    attributes: { axis: 1, block_size: 0, output_dtype: 0, saturate: 1, precision: 0 },
    only: { precision: [0, 1] },
    type: ({ inputs }, { output_dtype: code }) => inputs[2]?.type ?? (code ? typeOfCode(code) : 'uint8'),
    prepare: ({ outputs: [codes] }) => (codes?.type && !isInteger(codes.type) ? `the type ${codes.type}` : undefined),
    run: (step, inputs, attributes) =>
      mapped(step, linearly(step, inputs, attributes), saturating(...limitsOf(step.type))),
  }),
  DynamicQuantizeLinear: operator({
    inputs: 'x',
    outputs: 'y scale zero_point',
    needsFloats: true,
    type: () => ['uint8', 'float32', 'uint8'],
    run(step, [x]) {
      let [low, high] = [0, 0];
      for (const value of step.read(x)) [low, high] = [Math.min(low, value), Math.max(high, value)];
      const scale = low === high ? 1 : fround(fround(high - low) / 255);
      const toCode = saturating(0, 255);
      const parameters = [
        step.host([], (out) => out.fill(scale), 'float32'),
        step.host([], (out) => out.fill(toCode(-low, scale, 0)), 'uint8'),
      ];
      return [mapped(step, [x, ...parameters], toCode, 'uint8'), ...parameters];
    },
  }),
};
