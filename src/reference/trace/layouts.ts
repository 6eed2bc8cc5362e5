// The ways in which a port may lay out one step, each turned into the trace's [tokens, width].
import { toHalvesOrder, type TracedStep } from '../../formats/trace.js';

export interface Candidate {
  /** All tokens, or only the last. */
  values: Float32Array;
  /** For queries and keys: they are in llama.cpp's order. */
  isInterleaved?: boolean;
}

/** From [heads, tokens, headDim]. */
function toTokenMajor(values: Float32Array, tokens: number, headDim: number): Float32Array {
  const [result, width] = [new Float32Array(values.length), values.length / tokens];
  for (let at = 0; at < values.length; at += headDim) {
    const [head, token] = [Math.floor(at / headDim / tokens), (at / headDim) % tokens];
    result.set(values.subarray(at, at + headDim), token * width + head * headDim);
  }
  return result;
}

/** More than one where the shape leaves the layout open. `isInterleaved` is the order of earlier queries and keys. */
export function candidatesFor(
  { name, headDim, isRotary }: TracedStep,
  [tokens, width]: number[],
  dumped: { values: Float32Array; shape?: number[] },
  isInterleaved: boolean | undefined,
): Candidate[] {
  const { values, shape = [values.length] } = dumped;
  const sizes = shape.filter((size) => size !== 1).join();
  const hasShape = (...wanted: number[]) => sizes === wanted.filter((size) => size !== 1).join();
  const heads = headDim ? width / headDim : 0;
  const isTokenMajor = [tokens, 1].some(
    (rows) => hasShape(rows * width) || hasShape(rows, width) || (headDim && hasShape(rows, heads, headDim)),
  );
  const layouts = isTokenMajor ? [values] : [];
  if (headDim && hasShape(heads, tokens, headDim)) layouts.push(toTokenMajor(values, tokens, headDim));
  if (layouts.length === 0) {
    const wanted = `[${tokens}, ${width}] for ${tokens} tokens, or [${width}] for the last`;
    throw new RangeError(`${name} must have the shape ${wanted}, got [${shape.join(', ')}]`);
  }
  if (!isRotary) return layouts.map((layout) => ({ values: layout }));
  return (isInterleaved === undefined ? [false, true] : [isInterleaved]).flatMap((order) =>
    layouts.map((layout) => ({ values: order ? toHalvesOrder(layout, headDim!) : layout, isInterleaved: order })),
  );
}
