import { checkInteger, checkOptions, outOfRange } from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import { angleTableRecord, Kernel } from '../../../generated/kernels.js';
import { Allocation, checkNotRecording, DISPOSE } from '../../runtime/allocation.js';
import type { Runtime } from '../../runtime/runtime.js';
import { ResidentTensor, type Tensor } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { ropeFrequencies, type RopeScaling } from './frequencies.js';

export interface RopeTableOptions {
  rotaryDim: number;
  /** How many positions. */
  length: number;
  /** The default is 10000. */
  base?: number;
  scaling?: RopeScaling;
}

export interface RopeTable extends Disposable {
  readonly rotaryDim: number;
  readonly length: number;
  /** [length, rotaryDim / 2]. */
  readonly cos: Tensor;
  readonly sin: Tensor;
  dispose(): void;
}

const MAX_ROTARY_DIM = 65536;
/** For one angle in assembly/rope-table.ts. */
const ANGLE_FLOPS = 53;

export function checkRotaryDim(name: string, rotaryDim: unknown, most = MAX_ROTARY_DIM): number {
  if (checkInteger(name, rotaryDim, 2, most) % 2 !== 0) throw outOfRange(name, 'even', rotaryDim);
  return rotaryDim as number;
}

export const ROPE_TABLE: OperationModel<
  RopeTableOptions,
  { pairs: number; length: number },
  { frequencies: Float64Array; gain: number; cos: number; sin: number }
> = {
  name: 'ropeTable',
  shapeOf: (query) => ({
    pairs: checkRotaryDim('rotaryDim', checkOptions(query, ['rotaryDim', 'length', 'base', 'scaling']).rotaryDim) / 2,
    length: checkInteger('length', query.length, 1),
  }),
  logical: ({ pairs, length }) => ({ core: 3 * pairs * length }),
  bytes: ({ pairs, length }) => 8 * pairs * (length + 1),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { pairs, length }, { frequencies, gain, cos, sin }) {
        const address = runtime.place(new Uint32Array(frequencies.buffer));
        const job = angleTableRecord({ gain, pairs, frequencies: address, cos, sin });
        runtime.share(Kernel.ropeTable, job, length, ANGLE_FLOPS * pairs);
      },
      work: ({ pairs, length }) => ({ core: length * roundUp(pairs, 2) * ANGLE_FLOPS }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    ropeTable(options: RopeTableOptions): RopeTable;
  }
}

export function ropeTable(runtime: Runtime, options: RopeTableOptions): RopeTable {
  checkNotRecording(runtime, 'ropeTable');
  const shape = ROPE_TABLE.shapeOf(options);
  const { rotaryDim, length, base = 10000, scaling } = options;
  const angles = ropeFrequencies(rotaryDim, base, scaling);
  const count = length * shape.pairs;
  const both = new ResidentTensor(new Allocation(runtime, 8 * count), 'f32', 2 * count);
  const dispose = () => both.dispose();
  try {
    perform(runtime, ROPE_TABLE, shape, { ...angles, cos: both.address, sin: both.address + 4 * count });
  } catch (error) {
    dispose();
    throw error;
  }
  return {
    rotaryDim,
    length,
    cos: both.subarray(0, count),
    sin: both.subarray(count),
    dispose,
    [DISPOSE]: dispose,
  };
}
