import type { Kernels } from './kernels.js';
import { estimate, listRoutes, type Operation, OPERATIONS } from './ops/table.js';
import { tensor } from './ops/tensor.js';
import { type Profile, Recorder } from './profile/recorder.js';
import { DISPOSE } from './runtime/allocation.js';
import { type KvCacheOptions, ResidentCache } from './runtime/kv-cache.js';
import { record } from './runtime/plan.js';
import type { Runtime } from './runtime/runtime.js';
import { type KernelOptions, startRuntime } from './runtime/start.js';

type Method = (runtime: Runtime, ...rest: never[]) => unknown;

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

/** The methods that are no operations, and so are not counted. */
const METHODS = {
  tensor,
  kvCache: (runtime: Runtime, options: KvCacheOptions) => new ResidentCache(runtime, options),
  record,
  startProfile,
  estimate: (runtime: Runtime, op: Operation, shape: unknown) => estimate(op, shape, runtime.forms),
  routes: listRoutes,
  memoryUsage,
  dispose: (runtime: Runtime) => runtime.dispose(),
} satisfies Record<Exclude<keyof Kernels, Operation | 'info' | symbol>, Method>;

/** Compiles the kernels and starts their threads. Every call after this one is synchronous. */
export async function createKernels(options: KernelOptions = {}): Promise<Kernels> {
  const { runtime, info } = await startRuntime(options);
  const methods = Object.entries<Method>(METHODS);
  for (const [name, { method }] of Object.entries(OPERATIONS)) methods.push([name, method]);
  const bound = Object.fromEntries(methods.map(([name, method]) => [name, method.bind(undefined, runtime)]));
  return { info, ...bound, [DISPOSE]: bound.dispose } as unknown as Kernels;
}
