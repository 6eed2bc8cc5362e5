// A call's arguments as JSON and named tensors, and back.
import { blocksPerRow, type BlockQuantized } from '../../formats/block-quantized.js';
import type { NamedTensor } from '../../formats/safetensors-writer.js';
import type { Call, Calls } from '../../reference/backend.js';
import { countOf } from '../../reference/expected.js';
import type { Operation } from '../../reference/operations/all.js';
import { isQuantized, type Weights } from '../../reference/operations/weights.js';
import { ARRAY_CLASSES, type TypedArray } from './tensor-file.js';

/** The size that makes up the rest of a tensor. */
const REST = -1;

/** By tensor name. A tensor that is not listed is a vector. */
type Shapes = Record<string, number[]>;

interface Signature<Op extends Operation> {
  names: string[];
  shapes?: (...args: Calls[Op]) => Shapes;
}

const matrixShapes = (name: string, w: Weights): Shapes => ({
  [`${name}.data`]: isQuantized(w) ? [w.rows, blocksPerRow(w), REST] : [w.rows, REST],
  ...Object.fromEntries(['scales', 'zeroPoints', 'offsets'].map((field) => [`${name}.${field}`, [w.rows, REST]])),
});

const byRows = { names: ['x', 'options'], shapes: (_: unknown, { cols }: { cols: number }) => ({ x: [REST, cols] }) };

const SIGNATURES: { [Op in Operation]: Signature<Op> } = {
  matmul: { names: ['x', 'w', 'options'], shapes: (_, w) => ({ x: [REST, w.cols], ...matrixShapes('w', w) }) },
  quantizeBlocks: { names: ['w', 'options'], shapes: (_, { cols }) => ({ w: [REST, cols] }) },
  dequantizeBlocks: { names: ['q'], shapes: (q: BlockQuantized) => matrixShapes('q', q) },
  importGgml: { names: ['type', 'bytes', 'options'], shapes: (_type, _bytes, { rows }) => ({ bytes: [rows, REST] }) },
  gather: { names: ['w', 'indices'], shapes: (w) => matrixShapes('w', w) },
  chooseQParamsPerRow: byRows,
  quantizePerRow: { names: ['x', 'p', 'options'], shapes: (_, p) => ({ x: [p.scales.length, REST] }) },
  dequantizePerRow: { names: ['codes', 'p'], shapes: (_, p) => ({ codes: [p.scales.length, REST] }) },
  rmsNorm: {
    names: ['x', 'weight', 'options'],
    shapes: (_, { length }) => ({ x: [REST, length], 'options.residual': [REST, length] }),
  },
  ropeTable: { names: ['options'] },
  rope: {
    names: ['x', 'table', 'options'],
    shapes: (_, { length }, { heads, headDim }) => ({
      x: [REST, heads, headDim],
      'table.cos': [length, REST],
      'table.sin': [length, REST],
    }),
  },
  attention: {
    names: ['q', 'k', 'v', 'options'],
    shapes(q, _k, _v, { heads, kvHeads, headDim, kvLayout }) {
      const k = kvLayout === 'head-major' ? [kvHeads, REST, headDim] : [REST, kvHeads, headDim];
      return { q: [REST, heads, headDim], k, v: k, 'options.mask': [q.length / (heads * headDim), REST] };
    },
  },
  add: { names: ['a', 'b'] },
  swiglu: { names: ['gate', 'up'] },
  softmax: byRows,
  argmax: byRows,
  convert: { names: ['x', 'options'] },
};

/** Copies a tree of objects, with what `replace` returns in place of a node. */
function mapTree(node: unknown, path: string, replace: (node: object, path: string) => unknown): unknown {
  if (typeof node !== 'object' || node === null) return node;
  const children = () => Object.entries(node).map(([key, child]) => [key, mapTree(child, `${path}.${key}`, replace)]);
  return replace(node, path) ?? Object.fromEntries(children());
}

export function splitArguments({ op, args }: Call): { json: Record<string, unknown>; tensors: NamedTensor[] } {
  const signature = SIGNATURES[op] as Signature<Operation>;
  const shapes = signature.shapes?.(...args) ?? {};
  const halfType = op === 'convert' && (args as Calls['convert'])[1].from === 'bf16' ? 'BF16' : 'F16';
  const tensors: NamedTensor[] = [];
  const takeArray = (node: object, name: string) => {
    const dtype = Object.entries(ARRAY_CLASSES).find(([, Class]) => node instanceof Class)?.[0];
    if (!dtype) return undefined;
    const [data, sizes] = [node as TypedArray, shapes[name] ?? [REST]];
    const shape = sizes.map((size) => (size === REST ? data.length / Math.abs(countOf(sizes)) : size));
    tensors.push({ name, dtype: dtype === 'F16' ? halfType : dtype, shape, data });
    return { tensor: name };
  };
  const json = Object.fromEntries(signature.names.map((name, i) => [name, mapTree(args[i], name, takeArray)]));
  return { json, tensors };
}

export function joinArguments(
  op: Operation,
  json: Record<string, unknown>,
  tensor: (name: string) => TypedArray,
): Call {
  const putArray = (node: object) => ('tensor' in node ? tensor(String(node.tensor)) : undefined);
  return { op, args: SIGNATURES[op].names.map((name) => mapTree(json[name], name, putArray)) as Call['args'] };
}
