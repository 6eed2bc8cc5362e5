// Every ggml type that `pack` takes, beside the decoders of the gguf Python package.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { CaseData } from '../../src/oracle/cases/data.ts';
import { reference } from '../../src/reference/index.ts';
import { PACKABLE_TYPES } from '../../src/oracle/weights/ggml.ts';
import { buildWeights } from '../../src/oracle/weights/samples.ts';
import { BUILDS, expectClose } from '../support/kernels.js';
import { tool } from '../support/models-real.js';

const DECODE = `
import json, sys, gguf, numpy
print(json.dumps([gguf.quants.dequantize(numpy.array(data, "uint8"), gguf.GGMLQuantizationType[name]).tolist()
                  for name, data in json.load(sys.stdin)]))`;

const matrices = Object.keys(PACKABLE_TYPES).flatMap((ggmlType) =>
  [undefined, 'subnormal-scales'].map((weights) =>
    buildWeights({ ggmlType, rows: 19, cols: 512, weights }, new CaseData(1, 'f32')),
  ),
);
const input = JSON.stringify(matrices.map(({ ggmlType, data }) => [ggmlType, [...data]]));
const decoded = JSON.parse(execFileSync(tool('python'), ['-c', DECODE], { input, maxBuffer: 2 ** 28 }));

test.each(matrices.map((w, i) => [w.ggmlType, w, decoded[i]]))('%s', (_, w, want) => {
  const expected = reference.dequantizeBlocks(w);
  expect(want.findIndex((value, i) => value !== Math.fround(expected.values[i]))).toBe(-1);
  for (const { nk } of BUILDS) expectClose(nk.dequantizeBlocks(nk.pack(w)), expected);
});
