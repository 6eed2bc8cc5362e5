import type { Tensor } from '../../index.js';
import { Pacer } from '../pacer.js';
import type { Resources } from '../resources.js';
import { Buffers, type Scratch } from './buffers.js';
import type { Layer, Linear, Network } from './network.js';

/** One pass through the model. Row r writes its key and value to cache slot `slot + r`. */
export interface Pass {
  ids: ArrayLike<number>;
  slot: number;
  /** How many rows, counted from the last, need logits. */
  outputs: number;
  /** Without it, the rows continue the cached tokens as one sequence. With it, all rows must be outputs. */
  tree?: { positions: Tensor<'i32'>; mask: Tensor<'u8'> };
  signal: AbortSignal | undefined;
}

/** The forward pass, on one KV cache. Every operation is a call of `network.nk`, where a wrapper can see it. */
export class Transformer {
  readonly buffers: Buffers;
  /** Passes so far. */
  steps = 0;
  private readonly pacer = new Pacer();
  private readonly kvWidth: number;
  /** The last pass's output rows, after the final norm. */
  private output!: Tensor;

  constructor(
    readonly network: Network,
    private readonly resources: Resources,
  ) {
    this.buffers = new Buffers(network.nk, network.config, resources);
    this.kvWidth = network.config.kvHeads * network.config.headDim;
  }

  async run(pass: Pass): Promise<void> {
    const { nk, embedding, layers, finalNorm } = this.network;
    const { ids, slot, outputs, signal } = pass;
    let rows = this.buffers.scratch(0, ids.length);
    let position = slot;
    this.steps++;
    nk.gather(embedding, ids, { out: rows.residual });
    for (let index = 0; index < layers.length; index++) {
      if (this.pacer.due) await this.pause(signal);
      const layer = layers[index];
      this.normalize(rows, layer.attentionNorm, index > 0);
      this.cacheRows(index, rows.hidden, pass);
      if (index === layers.length - 1 && outputs < ids.length) {
        // Later tokens need only the keys and values of the last layer.
        if (outputs === 0) return;
        rows = this.buffers.scratch(ids.length - outputs, ids.length);
        position += ids.length - outputs;
      }
      this.attend(index, rows, position, pass);
      this.normalize(rows, layer.ffnNorm, true);
      this.feedForward(layer, rows);
    }
    this.normalize(rows, finalNorm, true);
    this.output = rows.hidden;
  }

  /** Hands over the last pass's logits some rows at a time, in a buffer that the next rows overwrite. */
  readLogits(use: (logits: Tensor, firstRow: number) => void): void {
    const { hiddenSize, vocabSize } = this.network.config;
    const { logits, logitRows } = this.buffers;
    const count = this.output.length / hiddenSize;
    for (let row = 0; row < count; row += logitRows) {
      const end = Math.min(row + logitRows, count);
      const out = logits.subarray(0, (end - row) * vocabSize);
      this.linear(this.output.subarray(row * hiddenSize, end * hiddenSize), this.network.head, out);
      use(out, row);
    }
  }

  /** The likeliest token after each row of `logits`, in a view that is valid until the next call of a kernel. */
  argmax(logits: Tensor): Int32Array {
    const { nk, config } = this.network;
    const out = this.buffers.best.subarray(0, logits.length / config.vocabSize);
    nk.argmax(logits, { cols: config.vocabSize, out });
    return out.data;
  }

  moveSlots(target: number, first: number, count: number): void {
    const { kvWidth } = this;
    for (const cache of [...this.buffers.keys, ...this.buffers.values]) {
      cache.copyWithin(target * kvWidth, first * kvWidth, (first + count) * kvWidth);
    }
  }

  private async pause(signal: AbortSignal | undefined): Promise<void> {
    await this.pacer.pause();
    signal?.throwIfAborted();
    if (this.resources.disposed) throw new TypeError('the session was disposed while it was running');
  }

  private linear(x: Tensor, { matrix, activations, bias }: Linear, out: Tensor): void {
    this.network.nk.matmul(x, matrix, { activations, bias, out });
  }

  /** `afterBlock` says that `hidden` holds a block's output, which joins the residual first. */
  private normalize({ residual, hidden }: Scratch, weight: Tensor, afterBlock: boolean): void {
    const { nk, config } = this.network;
    if (afterBlock) nk.rmsNorm(hidden, weight, { eps: config.normEps, residual, out: hidden });
    else nk.rmsNorm(residual, weight, { eps: config.normEps, out: hidden });
  }

  private rotate(x: Tensor, heads: number, norm: Tensor | undefined, position: number, { tree }: Pass): void {
    const { nk, config, ropeTable } = this.network;
    const { headDim } = config;
    const { interleaved } = config.rope;
    if (norm) nk.rmsNorm(x, norm, { eps: config.normEps, out: x });
    if (tree) nk.rope(x, ropeTable, { heads, headDim, interleaved, positions: tree.positions, out: x });
    else nk.rope(x, ropeTable, { heads, headDim, interleaved, position, out: x });
  }

  private cacheRows(index: number, hidden: Tensor, pass: Pass): void {
    const layer = this.network.layers[index];
    const begin = pass.slot * this.kvWidth;
    const end = begin + pass.ids.length * this.kvWidth;
    const keys = this.buffers.keys[index].subarray(begin, end);
    this.linear(hidden, layer.k, keys);
    this.rotate(keys, this.network.config.kvHeads, layer.kNorm, pass.slot, pass);
    this.linear(hidden, layer.v, this.buffers.values[index].subarray(begin, end));
  }

  private attend(index: number, { hidden, query, attended }: Scratch, position: number, pass: Pass): void {
    const { nk, config, layers } = this.network;
    const { heads, kvHeads, headDim } = config;
    const layer = layers[index];
    this.linear(hidden, layer.q, query);
    this.rotate(query, heads, layer.qNorm, position, pass);
    const end = (pass.slot + pass.ids.length) * this.kvWidth;
    const keys = this.buffers.keys[index].subarray(0, end);
    const values = this.buffers.values[index].subarray(0, end);
    nk.attention(query, keys, values, { heads, kvHeads, headDim, causal: true, mask: pass.tree?.mask, out: attended });
    this.linear(attended, layer.o, hidden);
  }

  private feedForward(layer: Layer, { hidden, gate, up }: Scratch): void {
    this.linear(hidden, layer.w1, gate);
    this.linear(hidden, layer.w3, up);
    this.network.nk.swiglu(gate, up, { out: gate });
    this.linear(gate, layer.w2, hidden);
  }
}
