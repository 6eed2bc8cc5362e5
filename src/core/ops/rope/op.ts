import {
  checkBoolean,
  checkInteger,
  checkLength,
  checkObject,
  checkOptions,
  countRows,
  outOfRange,
} from '../../../common/arguments.js';
import { Kernel, rotationRecord } from '../../../generated/kernels.js';
import { type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { checkEachIndex, checkIndices, type Indices, readIndices, wrongIndex } from '../indices.js';
import { checkRotaryDim } from '../rope-table/op.js';
import { ONLY_ROUTE, type OperationModel, perform, performOnValues } from '../route.js';
import { lanes } from '../shapes.js';
import { angleStep } from './wide-rows.js';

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
  /** Of the table: its rows, and the entries of one. */
  length: number;
  width: number;
  position: number;
  positions: Operand | undefined;
  out: Operand;
}

export type Shape = Required<RopeQuery>;

const OPTION_KEYS = ['heads', 'headDim', 'interleaved', 'position', 'positions', 'out'] as const;

/** An element takes about as long as this many multiply-adds. */
const COST = 4;

/** Copies each token's angles into wasm memory, once each: all the cosines, and then all the sines. */
function stageAngles(runtime: Runtime, tokens: number, pairs: number, operands: Operands): number {
  const { cos, sin, length, width, position, positions } = operands;
  const address = runtime.scratch(8 * tokens * pairs);
  const staged = new Float32Array(runtime.heap.buffer, address, 2 * tokens * pairs);
  const [cosines, sines, places] = [cos.view(runtime), sin.view(runtime), positions?.view(runtime)];
  if (places) checkEachIndex('positions', places, length);
  for (let token = 0, to = 0; token < tokens; token++) {
    const row = places?.[token] ?? position + token;
    const step = width === pairs ? 1 : angleStep(cosines, sines, row, pairs);
    for (let from = row * width, end = to + pairs; to < end; from += step, to++) {
      staged[to] = cosines[from];
      staged[tokens * pairs + to] = sines[from];
    }
  }
  return address;
}

function rotate(runtime: Runtime, { tokens, heads, headDim, rotaryDim, interleaved }: Shape, operands: Operands): void {
  const { x, cos, sin, length, width, position, positions, out } = operands;
  const pairs = rotaryDim / 2;
  const staged = cos.outside || sin.outside || width !== pairs ? stageAngles(runtime, tokens, pairs, operands) : 0;
  const job = rotationRecord({
    heads,
    headDim,
    pairs,
    interleaved: +interleaved,
    x: runtime.read(x),
    cos: staged || cos.address,
    sin: staged ? staged + 4 * tokens * pairs : sin.address,
    position: staged ? 0 : position,
    positions: positions && !staged ? readIndices(runtime, positions, length) : 0,
    out: runtime.write(out),
  });
  runtime.share(Kernel.rope, job, tokens, out.coincides(x) ? 0 : COST * heads * headDim);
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
  refuse: (runtime, { positions, length }, item) => wrongIndex(runtime, positions!, length, item),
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
  const operands = { x: input, cos, sin, length, width, position, positions: places, out: result };
  if (width < rotaryDim) perform(runtime, ROPE, shape, operands);
  else performOnValues(runtime, () => perform(runtime, ROPE, shape, operands));
  return result.result(runtime);
}
