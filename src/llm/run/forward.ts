// Runs batches through a family's forward pass. The calls of a pass are checked and recorded as a plan, which
// later batches of the same layout run again. Long passes yield to the event loop about once a layer.
import type { Plan, Tensor } from '../../core/index.js';
import type { Pacer } from '../pacer.js';
import { type Batch, Blocks } from './blocks.js';
import type { Network } from './network.js';

/** Enough for the replies of the moment, and for the usual lengths of a guess. */
const MOST_LAYOUTS = 16;
/** The plan for a longer run of rows is not worth keeping: it holds much scratch, and recording it is quick beside its work. */
export const FEW_ROWS = 32;

interface Recording {
  plan: Plan;
  output: Tensor;
  /** As last measured. */
  msPerCall: number;
}

interface Layout {
  /** The network, `isLong`, and then the batch's `layout`. */
  key: readonly unknown[];
  /** Kept from the second batch on, since most prompts and texts have a layout that never comes again. */
  recording?: Recording;
}

/** Makes the calls of a pass, and stops before each layer. */
function* layersOf(network: Network, batch: Batch): Generator<void, Tensor> {
  const { family, outer, layers } = network;
  const blocks = new Blocks(network, batch);
  const { rows } = blocks;
  family.embed(blocks, outer, rows);
  for (let layer = 0; layer < layers.length; layer++) {
    yield;
    blocks.layer = layer;
    family.layer(blocks, layers[layer], rows);
  }
  blocks.layer = undefined;
  const output = family.finish(blocks, outer, rows);
  batch.head?.(blocks, output);
  return output;
}

function record(network: Network, batch: Batch): Recording {
  let step!: IteratorResult<void, Tensor>;
  const plan = network.nk.record(() => {
    const layers = layersOf(network, batch);
    do step = layers.next();
    while (!step.done);
  });
  return { plan, output: step.value!, msPerCall: Infinity };
}

/** The passes over one scratch memory. Each must end before the next begins. */
export class Forward {
  /** The latest to be used comes first. */
  private layouts: Layout[] = [];

  constructor(private readonly pacer: Pacer) {}

  /** Gives the output of the family's `finish`. `check` is called after each pause, and throws to stop the pass. */
  async run(network: Network, batch: Batch, check: () => void): Promise<Tensor> {
    if (network.watcher || !batch.layout) {
      for (const layers = layersOf(network, batch); ;) {
        const { done, value } = layers.next();
        if (done) return value;
        if (this.pacer.due) await this.pause(check);
      }
    }
    const known = batch.isShort ? this.recall([network, batch.isLong, ...batch.layout]) : undefined;
    const recording = known ? (known.recording ??= record(network, batch)) : record(network, batch);
    try {
      await this.replay(recording, network.layers.length, check);
    } finally {
      if (!known) recording.plan.dispose();
    }
    return recording.output;
  }

  /** Drops the plans whose layout holds `part`. */
  forget(part: unknown): void {
    this.keepOnly(({ key }) => !key.includes(part));
  }

  dispose(): void {
    this.keepOnly(() => false);
  }

  /** Gives the layout if it has come lately, and notes that it has now. */
  private recall(key: readonly unknown[]): Layout | undefined {
    const known = this.layouts.find(
      (other) => other.key.length === key.length && other.key.every((part, i) => part === key[i]),
    );
    this.layouts = [known ?? { key }, ...this.layouts.filter((other) => other !== known)];
    this.keepOnly((_, age) => age < MOST_LAYOUTS);
    return known;
  }

  /** Runs as many calls at once as should end before a pause is due, and at least a layer's. */
  private async replay(recording: Recording, layers: number, check: () => void): Promise<void> {
    const { plan } = recording;
    const callsPerLayer = Math.ceil(plan.length / layers);
    for (let begin = 0, ms = 0, end; begin < plan.length; begin = end) {
      if (this.pacer.due) await this.pause(check);
      const calls = Math.max(Math.floor(this.pacer.msLeft / recording.msPerCall), callsPerLayer);
      end = Math.min(begin + calls, plan.length);
      const began = performance.now();
      plan.run(begin, end);
      ms += performance.now() - began;
      // A coarse clock can read a whole layer as no time.
      recording.msPerCall = Math.max(ms, 1) / end;
    }
  }

  private async pause(check: () => void): Promise<void> {
    await this.pacer.pause();
    check();
  }

  private keepOnly(isKept: (layout: Layout, age: number) => boolean): void {
    for (const [age, layout] of this.layouts.entries()) if (!isKept(layout, age)) layout.recording?.plan.dispose();
    this.layouts = this.layouts.filter(isKept);
  }
}
