import type { Kernels } from './kernels.js';
import { attention } from './ops/attention/op.js';
import { convert } from './ops/convert/op.js';
import { dequantizeBlocks, gather } from './ops/dequantize/op.js';
import { add, swiglu } from './ops/elementwise/op.js';
import { importGgml } from './ops/import-ggml/op.js';
import { matmul } from './ops/matmul/op.js';
import { pack } from './ops/pack/op.js';
import { dequantizePerRow, quantizePerRow } from './ops/per-row/op.js';
import { chooseQParamsPerRow } from './ops/qparams/op.js';
import { quantizeBlocks } from './ops/quantize-blocks/op.js';
import { rmsNorm } from './ops/rms-norm/op.js';
import { rope } from './ops/rope/op.js';
import { ropeTable } from './ops/rope-table/op.js';
import { argmax, softmax } from './ops/softmax/op.js';
import { estimate, listRoutes, type Operation } from './ops/table.js';
import { tensor } from './ops/tensor.js';
import { type Profile, Recorder } from './profile/recorder.js';
import { DISPOSE } from './runtime/allocation.js';
import type { Runtime } from './runtime/runtime.js';
import { type KernelOptions, startRuntime } from './runtime/start.js';

function startProfile(runtime: Runtime): Profile {
  const recorder = new Recorder();
  runtime.recorders = [...runtime.recorders, recorder];
  const stop = () => {
    runtime.recorders = runtime.recorders.filter((other) => other !== recorder);
    return recorder.report();
  };
  return { stop, [DISPOSE]: stop };
}

function memoryUsage({ heap }: Runtime) {
  return { usedBytes: heap.usedBytes, peakBytes: heap.peakBytes, memoryBytes: heap.bytes.length };
}

const METHODS = {
  tensor,
  quantizeBlocks,
  dequantizeBlocks,
  importGgml,
  pack,
  gather,
  matmul,
  chooseQParamsPerRow,
  quantizePerRow,
  dequantizePerRow,
  rmsNorm,
  ropeTable,
  rope,
  attention,
  add,
  swiglu,
  softmax,
  argmax,
  convert,
  startProfile,
  estimate: (runtime: Runtime, op: Operation, shape: unknown) => estimate(op, shape, runtime.dotForm),
  routes: listRoutes,
  memoryUsage,
  dispose: (runtime: Runtime) => runtime.dispose(),
} satisfies Record<Exclude<keyof Kernels, 'info' | symbol>, (runtime: Runtime, ...rest: never[]) => unknown>;

/** Compiles the kernels and starts their threads. Every call after this one is synchronous. */
export async function createKernels(options: KernelOptions = {}): Promise<Kernels> {
  const { runtime, info } = await startRuntime(options);
  const methods = Object.entries<(runtime: Runtime, ...rest: never[]) => unknown>(METHODS);
  const bound = Object.fromEntries(methods.map(([name, method]) => [name, method.bind(undefined, runtime)]));
  return { info, ...bound, [DISPOSE]: bound.dispose } as unknown as Kernels;
}
