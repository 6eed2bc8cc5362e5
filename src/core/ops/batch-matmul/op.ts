import { checkInteger, checkOptions, countRows } from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import { BATCH_STRIP, batchProductRecord, Kernel } from '../../../generated/kernels.js';
import { operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import type { PairOperands } from '../elementwise.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';

export interface BatchMatmulOptions {
  m: number;
  k: number;
  n: number;
}

export type BatchMatmulShape = BatchMatmulOptions & { batch: number };

/** A float multiply-add takes about as long as this many integer ones. */
const COST = 3;

const checkSizes = ({ m, k, n }: BatchMatmulOptions): BatchMatmulOptions => ({
  m: checkInteger('m', m, 1),
  k: checkInteger('k', k, 1),
  n: checkInteger('n', n, 1),
});

export const BATCH_MATMUL: OperationModel<BatchMatmulShape, BatchMatmulShape, PairOperands> = {
  name: 'batchMatmul',
  shapeOf: (query) => ({
    ...checkSizes(checkOptions(query, ['batch', 'm', 'k', 'n'], 'shape')),
    batch: checkInteger('batch', query.batch, 0),
  }),
  logical: ({ batch, m, k, n }) => ({ core: 2 * batch * m * k * n }),
  bytes: ({ batch, m, k, n }) => 4 * batch * (m * k + k * n + m * n),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { batch, m, k, n }, { a, b, out }) {
        const job = batchProductRecord({ m, k, n, a: runtime.read(a), b: runtime.read(b), out: runtime.write(out) });
        runtime.share(Kernel.batchMatmul, job, batch * Math.ceil(n / BATCH_STRIP), COST * m * k * BATCH_STRIP);
      },
      work: ({ batch, m, k, n }) => ({ core: 2 * batch * m * k * roundUp(n, BATCH_STRIP) }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** a[batch, m, k] · b[batch, k, n], as [batch, m, n]. It is for two activations: `matmul` is quicker for weights. */
    batchMatmul<Out extends Floats = Float32Array>(
      a: Floats,
      b: Floats,
      options: BatchMatmulOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function batchMatmul(
  runtime: Runtime,
  left: Floats,
  right: Floats,
  options: BatchMatmulOptions & { out?: Floats },
) {
  const { m, k, n } = checkSizes(checkOptions(options, ['m', 'k', 'n', 'out']));
  const a = operand(runtime, 'a', left, 'f32');
  const batch = countRows('a', a.length, m * k, 'm × k');
  const b = sized(runtime, 'b', right, 'f32', batch * k * n, 'batch × k × n');
  const out = output(runtime, options.out, 'f32', batch * m * n, 'batch × m × n');
  out.checkApart(a);
  out.checkApart(b);
  perform(runtime, BATCH_MATMUL, { batch, m, k, n }, { a, b, out });
  return out.result(runtime);
}
