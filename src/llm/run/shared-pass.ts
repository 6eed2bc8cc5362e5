// The rows of several sequences in one pass. Each sequence attends to its own cache, and every other kernel gives a row
// the same bits in any batch. So a sequence gets the logits that it would get alone.
import type { Tensor } from '../../core/index.js';
import type { ModelConfig } from '../config.js';
import type { Pacer } from '../pacer.js';
import { Resources } from '../resources.js';
import { type Batch, Blocks } from './blocks.js';
import type { Caches } from './caches.js';
import { FEW_ROWS, Forward } from './forward.js';
import type { Network } from './network.js';
import { rowsOf, scratchByteLength, ScratchMemory, startsOf } from './scratch.js';
import type { Tree } from './tree.js';

/** One sequence's rows. Row r writes its key and value to cache slot `slot + r`, which must be the end of the cache. */
export interface Part {
  caches: Caches;
  ids: readonly number[];
  slot: number;
  /** Without it, each row continues the one before it. With it, all rows must be outputs. */
  tree?: Tree;
  /** How many rows, counted from the last, need logits. */
  outputs: number;
  /** Its `use` wants each row's argmax. */
  picks: boolean;
  /**
   * Gets the logits some rows at a time, in a buffer that the next rows overwrite. `first` counts the outputs. `best` has
   * their argmax, where the pass has found it.
   */
  use: (logits: Tensor, first: number, best?: Tensor<'i32'>) => void;
}

/** Logits are made this many rows at a time, since a whole chunk of them can outweigh the KV cache. */
const MAX_LOGIT_ROWS = 32;

const logitRows = ({ chunkLength }: ModelConfig): number => Math.min(chunkLength, MAX_LOGIT_ROWS);

export const passByteLength = (config: ModelConfig): number =>
  4 * logitRows(config) * (config.vocabSize + 1) + scratchByteLength(config, config.chunkLength);

/** A part with no output still takes one row to the end, which spares every block the case of none. */
const spareRows = ({ ids, outputs }: Part): number => ids.length - Math.max(outputs, 1);

/** The memory and the plans for a decoder's passes of up to `chunkLength` rows. */
export class SharedPass {
  private readonly resources = new Resources();
  private readonly scratch: ScratchMemory;
  private readonly logits: Tensor;
  private readonly best: Tensor<'i32'>;
  private readonly forward: Forward;

  constructor({ nk, config }: Network, pacer: Pacer) {
    try {
      this.scratch = new ScratchMemory(nk, config, config.chunkLength, this.resources);
      this.logits = this.resources.add(nk.tensor(logitRows(config) * config.vocabSize));
      this.best = this.resources.add(nk.tensor(logitRows(config), { type: 'i32' }));
      this.forward = this.resources.add(new Forward(pacer));
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** `check` is called after each pause, and throws to stop the pass. */
  async run(network: Network, given: readonly Part[], isLong: boolean, check: () => void): Promise<void> {
    // The last layer can drop only leading rows. The order is otherwise fixed, so that a plan is found again.
    const parts = [...given].sort((a, b) => spareRows(b) - spareRows(a) || a.caches.id - b.caches.id);
    const starts = startsOf(parts.map(({ ids }) => ids.length));
    const batch = this.batchOf(network, parts, starts, isLong);
    if (!batch.head) return this.runHead(network, batch, parts, starts, await this.forward.run(network, batch, check));
    let hasBest = true;
    try {
      await this.forward.run(network, batch, check);
    } catch (error) {
      // The argmax, which is the last call, refuses a NaN. Each part then finds out whether it has one.
      if (!(error instanceof RangeError && error.message.includes('no NaN'))) throw error;
      hasBest = false;
    }
    parts.forEach(({ use }, i) => {
      const logits = rowsOf(this.logits, this.best.length, starts[i], starts[i + 1]);
      use(logits, 0, hasBest ? this.best.subarray(starts[i], starts[i + 1]) : undefined);
    });
  }

  /** Drops the plans that use these caches. */
  forget(caches: Caches): void {
    this.forward.forget(caches);
  }

  dispose(): void {
    this.resources.dispose();
  }

  /** For a pass in which only some rows need logits, or more rows than there is room for. */
  private runHead(
    network: Network,
    batch: Batch,
    parts: readonly Part[],
    starts: readonly number[],
    output: Tensor,
  ): void {
    // Bring together the rows that need logits.
    const { hiddenSize, vocabSize } = network.config;
    const dropped = starts.at(-1)! - output.length / hiddenSize;
    const firsts = startsOf(parts.map(({ outputs }) => outputs));
    parts.forEach(({ outputs }, i) => {
      const end = starts[i + 1] - dropped;
      output.copyWithin(firsts[i] * hiddenSize, (end - outputs) * hiddenSize, end * hiddenSize);
    });

    const blocks = new Blocks(network, batch);
    for (let first = 0, end; first < firsts.at(-1)!; first = end) {
      end = Math.min(first + this.best.length, firsts.at(-1)!);
      const logits = this.logits.subarray(0, (end - first) * vocabSize);
      blocks.position = batch.position + spareRows(parts[0]) + first;
      blocks.linear(output.subarray(first * hiddenSize, end * hiddenSize), network.outer.lm_head, logits);
      parts.forEach(({ use }, i) => {
        const [from, to] = [Math.max(firsts[i], first), Math.min(firsts[i + 1], end)];
        if (from < to) use(rowsOf(logits, end - first, from - first, to - first), from - firsts[i]);
      });
    }
  }

  private batchOf(
    { nk, config, outer, watcher }: Network,
    parts: readonly Part[],
    starts: readonly number[],
    isLong: boolean,
  ): Batch {
    const count = starts.at(-1)!;
    const spare = spareRows(parts[0]);
    const rows = this.scratch.rows(0, count);
    parts.forEach(({ ids, slot, tree }, i) => {
      rows.ids.set(ids, starts[i]);
      rows.positions.set(tree?.positions ?? ids.map((_, row) => slot + row), starts[i]);
    });
    // A tree's masks have another size in every pass, so no plan would serve twice.
    const hasTree = parts.some(({ tree }) => tree);
    const isStep =
      !watcher &&
      count <= this.best.length &&
      parts.every(({ picks, outputs, ids }) => picks && outputs === ids.length);
    const head: Batch['head'] = (blocks, output) => {
      const logits = this.logits.subarray(0, count * config.vocabSize);
      blocks.linear(output, outer.lm_head, logits);
      nk.argmax(logits, { cols: config.vocabSize, out: this.best.subarray(0, count) });
    };
    return {
      head: isStep ? head : undefined,
      rows,
      outputRows: spare > 0 ? this.scratch.rows(spare, count) : undefined,
      position: parts[0].slot,
      isLong,
      layout: hasTree ? undefined : [spare, isStep, ...parts.flatMap(({ caches, ids }) => [caches, ids.length])],
      isShort: parts.every(({ ids }) => ids.length <= FEW_ROWS),
      attend(layer, query, key, value, options, out) {
        const queries = query.length / (options.heads * options.headDim);
        const dropped = count - queries;
        parts.forEach(({ caches, tree }, i) => {
          const [k, v] = [key, value].map((all) => rowsOf(all, count, starts[i], starts[i + 1]));
          const [first, end] = [Math.max(starts[i] - dropped, 0), starts[i + 1] - dropped];
          const [q, attended] = [query, out].map((all) => rowsOf(all, queries, first, end));
          caches.attend(layer, [q, k, v, attended], options, tree);
        });
      },
    };
  }
}
