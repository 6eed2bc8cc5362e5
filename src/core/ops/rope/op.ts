import {
  checkBoolean,
  checkInteger,
  checkLength,
  checkObject,
  checkOptions,
  countRows,
  outOfRange,
} from '../../../common/arguments.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { checkIndices, type Indices } from '../indices.js';
import { checkRotaryDim } from '../rope-table/op.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes } from '../shapes.js';
import { repeatsNeighbours } from './wide-rows.js';

/** What ropeTable returns, or the caller's own. A row is [a, b], or rotaryDim wide as [a, b, a, b] or [a, a, b, b]. */
export interface RopeAngles {
  readonly rotaryDim: number;
  readonly length: number;
  readonly cos: Floats;
  readonly sin: Floats;
}

export interface RopeOptions {
  heads: number;
  headDim: number;
  /** Pairs element 2i with 2i + 1. The default, false, pairs i with i + rotaryDim / 2. */
  interleaved?: boolean;
  /** Of the first token; the others follow it. The default is 0. */
  position?: number;
  /** One for each token, in place of `position`. */
  positions?: Indices;
}

export interface RopeQuery extends Pick<RopeOptions, 'heads' | 'headDim' | 'interleaved'> {
  tokens: number;
  rotaryDim?: number;
}

export interface Operands {
  x: Operand;
  cos: Operand;
  sin: Operand;
  width: number;
  position: number;
  positions: Operand | undefined;
  out: Operand;
}

export type Shape = Required<RopeQuery>;

const OPTION_KEYS = ['heads', 'headDim', 'interleaved', 'position', 'positions', 'out'] as const;

/** For each token of a wide table, whether its row has the form [a, a, b, b]. Undefined if none has. */
function neighbourRows(
  runtime: Runtime,
  tokens: number,
  pairs: number,
  { cos, sin, width, position, positions }: Operands,
): boolean[] | undefined {
  if (width === pairs) return undefined;
  const [cosines, sines, places] = [cos.view(runtime), sin.view(runtime), positions?.view(runtime)];
  const rows = Array.from({ length: tokens }, (_, token) =>
    repeatsNeighbours(cosines, sines, (places?.[token] ?? position + token) * width, pairs),
  );
  return rows.includes(true) ? rows : undefined;
}

/** Copies the angles of each token, and no others, into wasm memory. */
function stageRows(
  runtime: Runtime,
  table: Operand,
  tokens: number,
  pairs: number,
  { width, position, positions }: Operands,
  byNeighbours?: boolean[],
) {
  const address = runtime.scratch(tokens * pairs * 4);
  const staged = new Float32Array(runtime.heap.buffer, address, tokens * pairs);
  const [values, places] = [table.view(runtime), positions?.view(runtime)];
  for (let token = 0; token < tokens; token++) {
    const start = (places?.[token] ?? position + token) * width;
    if (!byNeighbours?.[token]) staged.set(values.subarray(start, start + pairs), token * pairs);
    else for (let pair = 0; pair < pairs; pair++) staged[token * pairs + pair] = values[start + 2 * pair];
  }
  return address;
}

function rotate(runtime: Runtime, { tokens, heads, headDim, rotaryDim, interleaved }: Shape, operands: Operands): void {
  const { x, cos, sin, width, position, positions, out } = operands;
  const pairs = rotaryDim / 2;
  const byNeighbours = neighbourRows(runtime, tokens, pairs, operands);
  const resident = !cos.outside && !sin.outside && !byNeighbours;
  runtime.kernels.rope(
    tokens,
    heads,
    headDim,
    pairs,
    +interleaved,
    runtime.read(x),
    resident ? cos.address : stageRows(runtime, cos, tokens, pairs, operands, byNeighbours),
    resident ? sin.address : stageRows(runtime, sin, tokens, pairs, operands, byNeighbours),
    4 * (resident ? width : pairs),
    resident ? position : 0,
    resident ? runtime.read(positions) : 0,
    runtime.write(out),
  );
}

export const ROPE: OperationModel<RopeQuery, Shape, Operands> = {
  name: 'rope',
  shapeOf(query) {
    const keys = ['tokens', 'heads', 'headDim', 'rotaryDim', 'interleaved'] as const;
    const { tokens, heads, headDim, rotaryDim = headDim, interleaved = false } = checkOptions(query, keys, 'shape');
    return {
      tokens: checkInteger('tokens', tokens, 0),
      heads: checkInteger('heads', heads, 1),
      headDim: checkInteger('headDim', headDim, 2),
      rotaryDim: checkRotaryDim('rotaryDim', rotaryDim, headDim),
      interleaved: checkBoolean('interleaved', interleaved),
    };
  },
  logical: ({ tokens, heads, rotaryDim }) => ({ core: 3 * tokens * heads * rotaryDim }),
  bytes: ({ tokens, heads, headDim, rotaryDim }) => 4 * tokens * (2 * heads * headDim + rotaryDim),
  routes: [
    {
      ...ONLY_ROUTE,
      run: rotate,
      work: ({ tokens, heads, rotaryDim }) => ({ core: 6 * tokens * heads * lanes(rotaryDim / 2) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** Rotates x[tokens, heads, headDim]. Elements from table.rotaryDim on are copied. */
    rope<Out extends Floats = Float32Array>(
      x: Floats,
      table: RopeAngles,
      options: RopeOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function rope(runtime: Runtime, x: Floats, table: RopeAngles, options: RopeOptions & { out?: Floats }) {
  const { heads, headDim, interleaved = false, position = 0, positions, out } = checkOptions(options, OPTION_KEYS);
  const input = operand(runtime, 'x', x, 'f32');
  const tokenLength = checkInteger('heads', heads, 1) * checkInteger('headDim', headDim, 2);
  const tokens = countRows('x', input.length, tokenLength, 'heads × headDim');

  checkObject('table', table);
  const rotaryDim = checkRotaryDim('table.rotaryDim', table.rotaryDim);
  if (rotaryDim > headDim) throw outOfRange('headDim', `at least table.rotaryDim (${rotaryDim})`, headDim);
  const length = checkInteger('table.length', table.length, 1);
  const cos = operand(runtime, 'table.cos', table.cos, 'f32');
  const width = cos.length === length * rotaryDim ? rotaryDim : rotaryDim / 2;
  checkLength('table.cos', cos.length, length * width, 'length × rotaryDim / 2, or twice that');
  const sin = sized(runtime, 'table.sin', table.sin, 'f32', cos.length, 'table.cos.length');

  const places = positions === undefined ? undefined : checkIndices(runtime, 'positions', positions, length);
  if (places) checkLength('positions', places.length, tokens, 'tokens of x');
  if (checkInteger('position', position, 0) + tokens > length && !places) {
    throw outOfRange('position', `such that ${tokens} tokens fit a table of length ${length}`, position);
  }

  const result = output(runtime, out, 'f32', input.length, 'x.length');
  result.checkApart(input, true);
  result.checkApart(cos);
  result.checkApart(sin);
  result.checkApart(places);
  const shape = { tokens, heads, headDim, rotaryDim, interleaved: checkBoolean('interleaved', interleaved) };
  perform(runtime, ROPE, shape, { x: input, cos, sin, width, position, positions: places, out: result });
  return result.result(runtime);
}
