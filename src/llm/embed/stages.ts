// What is done to a pooled vector. Each stage takes one text's vector by itself, so a batch cannot change its bits.
import type { Kernels, PackedMatrix } from '../../core/index.js';
import { isFloat, RowReader } from '../../formats/tensors/stored-tensor.js';
import { SINGLE_SAFETENSORS, WeightFile } from '../../formats/tensors/weight-file.js';
import { fileIn, type Folder } from '../../sources/byte-source.js';
import type { Resources } from '../resources.js';
import type { Network } from '../run/network.js';
import { normalized } from './pooling.js';

/** By their classes in torch.nn. */
export const ACTIVATIONS = {
  Identity: (_, x) => x,
  Tanh: (nk, x) => nk.tanh(x),
  Sigmoid: (nk, x) => nk.sigmoid(x),
  GELU: (nk, x) => nk.gelu(x),
  SiLU: (nk, x) => nk.mul(x, nk.sigmoid(x)),
  ReLU: (_, x) => x.map((value) => Math.max(value, 0)),
} satisfies Record<string, (nk: Kernels, x: Float32Array) => Float32Array>;
export type Activation = keyof typeof ACTIVATIONS;

/** Those with a `path` are sentence-transformers' modules, whose weights are in that folder. */
export type Stage =
  | { kind: 'normalize' }
  | { kind: 'shorten'; width: number }
  | { kind: 'activate'; activation: Activation }
  | { kind: 'head'; group: 'pooler' | 'classifier' }
  | { kind: 'layerNorm'; path: string }
  | { kind: 'dense'; path: string; width: number; hasBias: boolean; activation: Activation; hasResidual: boolean };

export interface LoadedStage {
  /** The length of its result. */
  width: number;
  apply(vector: Float64Array): Float64Array;
}

/** That of torch.nn.LayerNorm. */
const LAYER_NORM_EPS = 1e-5;

const inFloats = (width: number, apply: (x: Float32Array) => Float32Array): LoadedStage => ({
  width,
  apply: (vector) => Float64Array.from(apply(Float32Array.from(vector))),
});

/** A module's tensors as floats. `shapes` are all that it must have. */
async function readModule(nk: Kernels, folder: Folder, path: string, shapes: Record<string, number[]>) {
  const name = `${path}/${SINGLE_SAFETENSORS}`;
  const file = await WeightFile.open(fileIn(folder, name));
  try {
    const spelt = (entries: [string, number[]][]) =>
      entries
        .map(([key, shape]) => `${key} [${shape.join(', ')}]`)
        .sort()
        .join(', ');
    const [found, wanted] = [
      spelt(file.tensors.map(({ name, shape }) => [name, shape])),
      spelt(Object.entries(shapes)),
    ];
    if (found !== wanted) throw new Error(`${name} in ${folder.label} must hold ${wanted}, but holds ${found}`);
    const reader = new RowReader(nk);
    const values: Record<string, Float32Array> = {};
    for (const tensor of file.tensors) {
      if (!isFloat(tensor)) throw new Error(`tensor ${tensor.name} of ${name} has the unsupported type ${tensor.type}`);
      values[tensor.name] = reader.widen(await reader.read(tensor)).slice();
    }
    return values;
  } finally {
    file.close();
  }
}

async function loadDense(
  nk: Kernels,
  folder: Folder,
  { path, width: rows, hasBias, activation, hasResidual }: Stage & { kind: 'dense' },
  cols: number,
  resources: Resources,
): Promise<LoadedStage> {
  const values = await readModule(nk, folder, path, {
    'linear.weight': [rows, cols],
    ...(hasBias && { 'linear.bias': [rows] }),
    ...(hasResidual && rows !== cols && { 'residual.weight': [rows, cols] }),
  });
  const pack = (name: string): PackedMatrix | undefined =>
    values[name] && resources.add(nk.pack({ rows, cols, data: values[name] }));
  const [matrix, residual, bias] = [pack('linear.weight')!, pack('residual.weight'), values['linear.bias']];
  for (const name in values) delete values[name];
  return inFloats(rows, (x) => {
    const y = ACTIVATIONS[activation](nk, nk.matmul(x, matrix, { bias }));
    return hasResidual ? nk.add(y, residual ? nk.matmul(x, residual) : x) : y;
  });
}

/** For vectors of `width` values. What it makes resident goes into `resources`. */
export async function loadStage(
  { nk, outer }: Network,
  folder: Folder,
  stage: Stage,
  width: number,
  resources: Resources,
): Promise<LoadedStage> {
  switch (stage.kind) {
    case 'normalize':
      return { width, apply: normalized };
    case 'shorten':
      return { width: Math.min(stage.width, width), apply: (vector) => vector.subarray(0, stage.width) };
    case 'activate':
      return inFloats(width, (x) => ACTIVATIONS[stage.activation](nk, x));
    case 'head': {
      const { matrix, bias } = outer[stage.group];
      return inFloats(matrix.rows, (x) => nk.matmul(x, matrix, { activations: 'f32', bias }));
    }
    case 'layerNorm': {
      const values = await readModule(nk, folder, stage.path, { 'norm.weight': [width], 'norm.bias': [width] });
      const options = { bias: values['norm.bias'], eps: LAYER_NORM_EPS };
      return inFloats(width, (x) => nk.layerNorm(x, values['norm.weight'], options));
    }
    case 'dense':
      return loadDense(nk, folder, stage, width, resources);
  }
}
