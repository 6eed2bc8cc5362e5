import type { Kernels } from './kernels.js';
import { attention } from './ops/attention.js';
import { convert } from './ops/convert.js';
import { dequantizeBlocks, gather } from './ops/dequantize.js';
import { add, swiglu } from './ops/elementwise.js';
import { importGgml } from './ops/import-ggml.js';
import { matmul } from './ops/matmul.js';
import { pack } from './ops/pack.js';
import { dequantizePerRow, quantizePerRow } from './ops/per-row.js';
import { chooseQParamsPerRow } from './ops/qparams.js';
import { quantizeBlocks } from './ops/quantize-blocks.js';
import { rmsNorm } from './ops/rms-norm.js';
import { rope } from './ops/rope.js';
import { ropeTable } from './ops/rope-table.js';
import { argmax, softmax } from './ops/softmax.js';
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
