// A call's arguments as JSON and named tensors, and back.
import type { NamedTensor } from '../../formats/safetensors-writer.js';
import type { Call } from '../../reference/backend.js';
import { REST, type Shape } from '../../oracle/cases/cases.js';
import { countOf } from '../../oracle/expected.js';
import { casesOf, type Operation } from '../../reference/operations.js';
import { ARRAY_CLASSES, type TypedArray } from './tensor-file.js';

/** Copies a tree of objects, with what `replace` returns in place of a node. */
function mapTree(node: unknown, path: string, replace: (node: object, path: string) => unknown): unknown {
  if (typeof node !== 'object' || node === null) return node;
  if (Array.isArray(node)) return node.map((item, i) => mapTree(item, `${path}.${i}`, replace));
  const children = () => Object.entries(node).map(([key, child]) => [key, mapTree(child, `${path}.${key}`, replace)]);
  return replace(node, path) ?? Object.fromEntries(children());
}

export function splitArguments(
  { op, args }: Call,
  shape: Shape,
): { json: Record<string, unknown>; tensors: NamedTensor[] } {
  const cases = casesOf(op);
  const dimensions = cases.dimensions?.(shape) ?? {};
  const halfType = cases.halfType?.(shape).toUpperCase() ?? 'F16';
  const tensors: NamedTensor[] = [];
  const takeArray = (node: object, name: string) => {
    const dtype = Object.entries(ARRAY_CLASSES).find(([, Class]) => node instanceof Class)?.[0];
    if (!dtype) return undefined;
    const [data, sizes] = [node as TypedArray, dimensions[name] ?? [REST]];
    const shape = sizes.map((size) => (size === REST ? data.length / Math.abs(countOf(sizes)) : size));
    tensors.push({ name, dtype: dtype === 'F16' ? halfType : dtype, shape, data });
    return { tensor: name };
  };
  const json = Object.fromEntries(cases.parameters.map((name, i) => [name, mapTree(args[i], name, takeArray)]));
  return { json, tensors };
}

export function joinArguments(
  op: Operation,
  json: Record<string, unknown>,
  tensor: (name: string) => TypedArray,
): Call {
  const putArray = (node: object) => ('tensor' in node ? tensor(String(node.tensor)) : undefined);
  return { op, args: casesOf(op).parameters.map((name) => mapTree(json[name], name, putArray)) as Call['args'] };
}
