import type { Flops, RouteWork } from '../profile/work.js';
import { Refusal } from '../runtime/commands.js';
import type { Forms } from '../runtime/forms.js';
import type { Runtime } from '../runtime/runtime.js';

/** What a route executes. What is left out is 0, and `exact` is true. */
export interface Work extends Partial<Omit<Flops, 'total'>> {
  intOps?: number;
  exact?: boolean;
}

/** The work of several exactly counted steps. */
export function totalWork(steps: readonly Omit<Work, 'exact'>[]): Work {
  const total: Record<string, number> = {};
  for (const [key, count = 0] of steps.flatMap((step) => Object.entries(step))) total[key] = (total[key] ?? 0) + count;
  return total;
}

/** One way to compute an operation. */
export interface Route<Shape, Operands> {
  name: string;
  /** When it is taken, in words. */
  condition: string;
  /** The same as code. The first route that applies is taken; one without this always does. */
  applies?(shape: Shape, forms: Forms): boolean;
  /** Describes the call as commands. They may run much later, so it reads nothing that an operand holds. */
  run(runtime: Runtime, shape: Shape, operands: Operands): void;
  work(shape: Shape, forms: Forms): Work;
}

/** `Query` is what `estimate` is given, and `Shape` all that the route and its work depend on. */
export interface OperationModel<Query, Shape, Operands> {
  name: string;
  /** Checks a query and fills in its defaults. */
  shapeOf(query: Query): Shape;
  logical(shape: Shape): { core: number; bias?: number };
  bytes(shape: Shape): number;
  routes: Route<Shape, Operands>[];
  /** The error for an item that a kernel refused. */
  refuse?(runtime: Runtime, operands: Operands, item: number): Error;
}

/** For an operation with one way to compute it. */
export const ONLY_ROUTE = { name: 'simd', condition: 'always' };

function chooseRoute<Shape, Operands>(
  routes: Route<Shape, Operands>[],
  shape: Shape,
  forms: Forms,
): Route<Shape, Operands> {
  let index = 0;
  while (routes[index].applies?.(shape, forms) === false) index++;
  return routes[index];
}

export function workOf<Shape>(model: OperationModel<never, Shape, never>, shape: Shape, forms: Forms): RouteWork {
  const route = chooseRoute(model.routes, shape, forms);
  const {
    core = 0,
    bias = 0,
    dequant = 0,
    quantize = 0,
    other = 0,
    intOps = 0,
    exact = true,
  } = route.work(shape, forms);
  const logical = model.logical(shape);
  return {
    op: model.name,
    route: route.name,
    logical: { core: logical.core, bias: logical.bias ?? 0 },
    flops: { core, bias, dequant, quantize, other, total: core + bias + dequant + quantize + other },
    exact,
    intOps,
    bytes: model.bytes(shape),
  };
}

/** Kept apart from `perform`, so that an eager call makes no closures. */
function addToPlan<Shape, Operands>(
  runtime: Runtime,
  model: OperationModel<never, Shape, Operands>,
  shape: Shape,
  operands: Operands,
): void {
  runtime.recording!.addFixed({
    describe: () => chooseRoute(model.routes, shape, runtime.forms).run(runtime, shape, operands),
    work: () => workOf(model, shape, runtime.forms),
    refuse: (item) => model.refuse!(runtime, operands, item),
  });
}

/** Describes a checked call on its route. Outside `record` that runs it, and counts it if a profile is running. */
export function perform<Shape, Operands>(
  runtime: Runtime,
  model: OperationModel<never, Shape, Operands>,
  shape: Shape,
  operands: Operands,
): void {
  if (runtime.recording) return addToPlan(runtime, model, shape, operands);
  const isProfiled = runtime.recorders.length > 0;
  const started = isProfiled ? performance.now() : 0;
  try {
    chooseRoute(model.routes, shape, runtime.forms).run(runtime, shape, operands);
    runtime.commit();
  } catch (error) {
    throw error instanceof Refusal ? model.refuse!(runtime, operands, error.item) : error;
  } finally {
    runtime.release();
  }
  if (!isProfiled) return;
  const ms = performance.now() - started;
  runtime.count(workOf(model, shape, runtime.forms), ms);
}

/** For a call that JavaScript checks or describes by what its operands hold. A plan makes it anew in each run. */
export function performOnValues(runtime: Runtime, call: () => void): void {
  if (runtime.recording) runtime.recording.addLive({ perform: call, readsValues: true });
  else call();
}
