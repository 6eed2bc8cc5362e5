// Calls the kernels of assembly/matmul/activations.ts and integer.ts.
import { type DialectCode, integerProductRecord, Kernel, PANEL, rowFittingRecord } from '../../../generated/kernels.js';
import type { Operand } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import { DIALECT_CODES } from '../qparams/op.js';
import { bitsOf, planOf } from './plan.js';
import { batchRows, type Target } from './product.js';

/** Quantizing an activation takes about as long as this many multiply-adds. */
const PREPARING_COST = 24;

/** Chooses one scale and zero point for all of x, and returns where they will lie. */
function chooseShared(runtime: Runtime, x: Operand, dialect: DialectCode): number {
  const scales = runtime.scratch(8);
  const fitting = {
    cols: x.length,
    dialect,
    qmin: -128,
    qmax: 127,
    x: runtime.read(x),
    scales,
    zeroPoints: scales + 4,
  };
  runtime.share(Kernel.chooseQParamsPerRow, rowFittingRecord(fitting), 1, 0);
  return scales;
}

/** Prepares x once, and multiplies it by every target in one dispatch. Their matrices must take the same prepared activations. */
export function multiplyIntegers(runtime: Runtime, x: Operand, targets: readonly Target[]): void {
  const { shape } = targets[0];
  const { m, layout } = shape;
  const { cols, sliceColumns } = layout;
  const plans = targets.map((target) => planOf(target.shape, runtime.forms));
  const { form, flip, runBlocks, runBytes, rowBytes } = plans[0];
  const onTiles = bitsOf(plans[0].kind) === 0;
  const dialect = shape.activations === 'int8-row' ? DIALECT_CODES[shape.dialect] : -1;
  const shared = shape.perTensor ? chooseShared(runtime, x, DIALECT_CODES[shape.dialect]) : 0;
  const taskPanels = onTiles ? 1 : 2;
  const biases = targets.map(({ bias }) => runtime.read(bias));

  runtime.inSlabs(m, batchRows(m, rowBytes), (first, count) => {
    const input = runtime.read(x.rows(m, first, count));
    const prepared = runtime.scratch(count * rowBytes);
    let job!: Uint32Array;
    let [next, tasks, scratchBytes] = [0, 0, 0];
    for (let i = targets.length - 1; i >= 0; i--) {
      const { w, shape } = targets[i];
      const { tileRows, kind, traits } = plans[i];
      const out = runtime.write(targets[i].out.rows(m, first, count));
      job = integerProductRecord({
        w,
        m: count,
        x: input,
        bias: biases[i],
        out,
        tileRows,
        prepared,
        dialect,
        shared,
        form,
        kind,
        traits,
        flip,
        sliceColumns,
        runBlocks,
        runBytes,
        rowBytes,
        next,
      });
      next = runtime.place(job);
      tasks += Math.ceil(shape.layout.panels / taskPanels);
      scratchBytes = Math.max(scratchBytes, runtime.kernels.integerScratchBytes(next));
    }
    runtime.share(
      Kernel.prepareActivations,
      job,
      count,
      PREPARING_COST * cols,
      runtime.kernels.preparingScratchBytes(next),
    );
    const kernel = onTiles ? Kernel.matmulInteger : Kernel.matmulIntegerRows;
    runtime.share(kernel, job, tasks, count * taskPanels * PANEL * cols, scratchBytes);
  });
}
