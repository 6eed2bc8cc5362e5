// Runs a graph, and redoes only what differs from the last run.
//
// Each node remembers its last step: the input values, the output values, and the kernel calls between them. A value in wasm
// memory stands for a place and a shape, whatever it holds. So while shapes stay the same, a node meets the very same values
// again, and is not looked at. Its arithmetic on shapes is thereby folded, and its calls join those of its neighbours in a plan.
// In decoding, only the nodes that see the token, its position or the cache are worked out anew.
import type { Kernels, Plan } from '../../core/index.js';
import { allNodes, type Edge, type Graph, type Node } from '../graph/graph.js';
import { sameItems } from '../types.js';
import { Buffers, Uploads } from './buffers.js';
import { Caches } from './caches.js';
import type { Profiler } from './profile.js';
import { type Machine, Step } from './step.js';
import { isEquivalent, type Value } from './value.js';

export interface Memo {
  inputs: Value[];
  outputs: (Value | undefined)[];
  step: Step;
  /** Where it was the first of several that were replayed together. */
  replay?: { memos: Memo[]; plan: Plan };
}

function canReplay({ step, inputs }: Memo, node: Node): boolean {
  for (let i = 0; i < inputs.length; i++) if (inputs[i] !== node.inputs[i]?.value) return false;
  return !step.isVolatile && step.buffers.every(({ users }) => users === 0);
}

/** Callers tell wrong feeds by the class, so it stays. */
function blame(node: Node, cause: unknown): Error {
  const Kind = cause instanceof RangeError ? RangeError : cause instanceof TypeError ? TypeError : Error;
  return new Kind(`the node ${node.name} (${node.op}) failed: ${(cause as Error).message}`, { cause });
}

export class Executor implements Machine {
  readonly buffers: Buffers;
  readonly uploads: Uploads;
  readonly caches: Caches;
  readonly profilers = new Set<Profiler>();
  /** Those whose calls are due. */
  private queue: Memo[] = [];

  constructor(
    readonly nk: Kernels,
    private readonly graph: Graph,
  ) {
    this.buffers = new Buffers(nk);
    this.uploads = new Uploads(nk);
    this.caches = new Caches(nk);
  }

  /** Leaves the values of the graph's outputs on their edges. */
  run(feeds: [Edge, Value][]): void {
    this.queue = [];
    this.buffers.startRun();
    this.caches.startRun(feeds.map(([, value]) => value));
    for (const [edge, value] of feeds) if (!edge.value || !isEquivalent(edge.value, value)) edge.value = value;
    this.runNodes(this.graph);
    this.flush();
    this.buffers.dropStale();
  }

  flush(): void {
    const memos = this.queue;
    if (memos.length === 0) return;
    this.queue = [];
    const [first] = memos;
    if (!first.replay || !sameItems(first.replay.memos, memos)) {
      const plan = this.nk.record(() => memos.forEach(({ step }) => step.calls.forEach((call) => call())));
      first.replay?.plan.dispose();
      first.replay = { memos, plan };
    }
    first.replay.plan.run();
  }

  dispose(): void {
    for (const { memo } of allNodes(this.graph)) if (memo) this.forget(memo);
    this.buffers.dispose();
    this.caches.dispose();
  }

  private runNodes({ nodes }: Graph): void {
    for (const node of nodes) {
      if (node.branches) this.runBranch(node, node.branches);
      else this.publish(node, this.outputsOf(node));
      node.lastUses.forEach(release);
    }
  }

  private runBranch(node: Node, branches: Graph[]): void {
    const branch = branches[this.outputsOf(node)[0] ? 0 : 1];
    this.runNodes(branch);
    this.publish(
      node,
      branch.outputs.map(({ value }) => value),
    );
    for (const edge of new Set(branch.outputs)) if (edge.producer?.graph === branch) release(edge);
  }

  private publish({ outputs }: Node, values: (Value | undefined)[]): void {
    for (let i = 0; i < outputs.length; i++) {
      const edge = outputs[i];
      if (!edge?.uses) continue;
      const { storage } = (edge.value = values[i]!);
      if (storage.kind === 'wasm') storage.users++;
    }
  }

  private outputsOf(node: Node): Memo['outputs'] {
    const last = node.memo;
    if (this.profilers.size > 0) return this.profile(node, last);
    if (!last || !canReplay(last, node)) return this.workOut(node, last);
    for (const buffer of last.step.buffers) buffer.isFresh = true;
    if (last.step.calls.length > 0) this.queue.push(last);
    return last.outputs;
  }

  private workOut(node: Node, last: Memo | undefined): Memo['outputs'] {
    const inputs = node.inputs.map((edge) => edge?.value as Value);
    const step = new Step(this, last?.step.buffers);
    let outputs: Memo['outputs'];
    try {
      outputs = step.apply(node, inputs);
    } catch (error) {
      this.forget({ step });
      throw blame(node, error);
    }
    step.finish();
    if (last) {
      last.outputs.forEach((old, i) => old && outputs[i] && isEquivalent(old, outputs[i]) && (outputs[i] = old));
      this.forget(last);
    }
    node.memo = { inputs, outputs, step, replay: undefined };
    return outputs;
  }

  private profile(node: Node, last: Memo | undefined): Memo['outputs'] {
    const [counted, started] = [this.nk.startProfile(), performance.now()];
    try {
      return this.workOut(node, last);
    } finally {
      const [ms, { rows }] = [performance.now() - started, counted.stop()];
      for (const profiler of this.profilers) profiler.add(node, rows, ms);
    }
  }

  private forget(memo: Pick<Memo, 'step' | 'replay'>): void {
    memo.replay?.plan.dispose();
    memo.replay = undefined;
    for (const array of memo.step.uploads) this.uploads.release(array);
  }
}

function release({ value }: Edge): void {
  if (value!.storage.kind === 'wasm') value!.storage.users--;
}
