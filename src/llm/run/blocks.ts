// The pieces that families build their forward passes from. Each is one or two named steps.
// A pass is usually recorded as a plan, so a block only calls kernels on tensors, and never reads or writes one itself.
import type { AttentionOptions, RopeTable, Tensor } from '../../core/index.js';
import { windowOf } from '../config.js';
import type { LayerWeights, Linear, Network, Norm, OuterWeights } from './network.js';
import type { Scratch } from './scratch.js';
import type { Computation } from './steps.js';

/** The tokens of one pass, and what they can attend to. */
export interface Batch {
  /** With their `ids` and `positions` filled in. */
  rows: Scratch;
  /** Of the first token, for a watcher. */
  position: number;
  /** The last few of `rows`, where only those need an output. Of the others, the last layer makes only keys and values. */
  outputRows?: Scratch;
  /** The sequence is long enough for `config.longRope`. */
  isLong: boolean;
  /** Batches with equal layouts make the same calls on the same tensors, and so share a plan. Without it, no plan is made. */
  layout?: readonly unknown[];
  /** No run of its rows is longer than `FEW_ROWS`, so its plan may be kept. */
  isShort: boolean;
  /** Calls that follow the family's, in the same plan. */
  head?: (blocks: Blocks, output: Tensor) => void;
  attend(layer: number, query: Tensor, key: Tensor, value: Tensor, options: AttentionOptions, out: Tensor): void;
}

/** One pass of a batch through a network. */
export class Blocks {
  /** The layer that is running. */
  layer: number | undefined;
  /** Of the first row, for a watcher. */
  position: number;
  /** The batch's rows, less those that the last layer has dropped. */
  readonly rows: Scratch;
  /** A block's output that has yet to join the residual stream. The next norm adds it on the way. */
  private pending: Tensor | undefined;

  constructor(
    private readonly network: Network,
    private readonly batch: Batch,
  ) {
    this.position = batch.position;
    this.rows = { ...batch.rows };
  }

  embed(weight: Linear, output: Tensor): void {
    const { ids } = this.rows;
    this.step({ kind: 'embedding', name: weight.name, output, width: weight.matrix.cols, ids, weight }, () =>
      this.network.nk.gather(weight.matrix, ids, { out: output }),
    );
  }

  scaleEmbedding(x: Tensor): void {
    const { nk, config, embeddingScale } = this.network;
    this.step({ kind: 'elementwise', name: 'embedding_scale', output: x, width: config.hiddenSize }, () =>
      nk.mul(x, embeddingScale!, { out: x }),
    );
  }

  /** Each token's learnt position, plus the row of its type in a model that has types. */
  embedPositions({ position_embedding: places, type_embedding: types }: OuterWeights, output: Tensor): void {
    const { nk, config } = this.network;
    const { rows } = this;
    this.step({ kind: 'elementwise', name: places.name, output, width: config.hiddenSize }, () => {
      nk.gather(places.matrix, rows.positions, { out: output });
      if (types) nk.add(output, nk.gather(types.matrix, rows.types, { out: rows.attended }), { out: output });
    });
  }

  linear(input: Tensor, weight: Linear, output: Tensor): void {
    const { name, matrix, activations, bias } = weight;
    this.step({ kind: 'linear', name, output, width: matrix.rows, input, weight }, () =>
      this.network.nk.matmul(input, matrix, { activations, bias, out: output }),
    );
  }

  /** Fills `rows.query`, `rows.key` and `rows.value`. */
  projectQkv(input: Tensor, { q, k, v }: LayerWeights): void {
    const { rows } = this;
    const { outputRows } = this.batch;
    const { config, watcher } = this.network;
    const { query, key, value } = rows;
    if (!outputRows || watcher || this.layer !== config.layers - 1) {
      return this.project(input, [q, k, v], [query, key, value]);
    }
    this.project(input, [k, v], [key, value]);
    Object.assign(rows, outputRows, { key, value });
    this.linear(input.subarray(-rows.hidden.length), q, rows.query);
  }

  /** Fills `rows.gate` and `rows.up`. */
  projectGateAndUp(input: Tensor, { w1, w3 }: LayerWeights): void {
    const { gate, up } = this.rows;
    this.project(input, [w1, w3], [gate, up]);
  }

  rmsNorm(input: Tensor, weight: Norm, output: Tensor, width = weight.gain.length): void {
    const { nk, config } = this.network;
    const eps = config.normEps;
    this.step({ kind: 'rmsNorm', name: weight.name, output, width, input, weight, eps }, () =>
      nk.rmsNorm(input, weight.gain, { eps, out: output }),
    );
  }

  /** Normalizes each head of the queries and keys, in place. */
  normHeads(query: Tensor, key: Tensor, weights: LayerWeights): void {
    const { heads, kvHeads, headDim } = this.network.config;
    this.rmsNorm(query, weights.q_norm, query, heads * headDim);
    this.rmsNorm(key, weights.k_norm, key, kvHeads * headDim);
  }

  /** `change` must stay as it is until the `normResidual` that follows. */
  addToResidual(name: string, change: Tensor): void {
    const { nk, config, watcher } = this.network;
    if (!watcher) {
      this.pending = change;
      return;
    }
    const { residual } = this.rows;
    this.step({ kind: 'residual', name, output: residual, width: config.hiddenSize }, () =>
      nk.add(residual, change, { out: residual }),
    );
  }

  /** The RMSNorm of the residual stream. */
  normResidual(weight: Norm, output: Tensor): void {
    const { nk, config } = this.network;
    const { residual } = this.rows;
    if (!this.pending) return this.rmsNorm(residual, weight, output);
    nk.rmsNorm(this.pending, weight.gain, { eps: config.normEps, residual, out: output });
    this.pending = undefined;
  }

  /** Replaces the residual stream with the LayerNorm of its sum with `change`, which is overwritten. */
  addAndLayerNorm(change: Tensor, { name, gain, bias }: Norm): void {
    const { nk, config } = this.network;
    const { residual } = this.rows;
    this.step({ kind: 'elementwise', name, output: residual, width: config.hiddenSize }, () =>
      nk.layerNorm(residual, gain, { bias, eps: config.normEps, residual: change, out: residual }),
    );
  }

  /** RoPE in place, in a layer that has it. */
  rotate(query: Tensor, key: Tensor): void {
    const { heads, kvHeads, unrotatedLayers } = this.network.config;
    if (unrotatedLayers?.includes(this.layer!)) return;
    this.rotateHeads('q_rope', query, heads, this.rows.positions, this.network.queryRopeTable);
    this.rotateHeads('k_rope', key, kvHeads, this.batch.rows.positions);
  }

  attend(query: Tensor, key: Tensor, value: Tensor, output: Tensor): void {
    const { config } = this.network;
    const { heads, kvHeads, headDim, attentionScale: scale } = config;
    const options = {
      heads,
      kvHeads,
      headDim,
      scale,
      causal: !config.isEncoder,
      window: windowOf(config, this.layer!),
    };
    this.step(
      { kind: 'attention', name: 'attention', output, width: heads * headDim, query, key, value, options },
      () => this.batch.attend(this.layer!, query, key, value, options, output),
    );
  }

  swiglu(gate: Tensor, up: Tensor, output: Tensor): void {
    const { nk, config } = this.network;
    this.step({ kind: 'elementwise', name: 'swiglu', output, width: config.feedForwardSize }, () =>
      nk.swiglu(gate, up, { out: output }),
    );
  }

  /** With erf. */
  gelu(input: Tensor, output: Tensor): void {
    const { nk, config } = this.network;
    this.step({ kind: 'elementwise', name: 'gelu', output, width: config.feedForwardSize }, () =>
      nk.gelu(input, { out: output }),
    );
  }

  /** With GELU's tanh form. */
  geglu(gate: Tensor, up: Tensor, output: Tensor): void {
    const { nk, config } = this.network;
    this.step({ kind: 'elementwise', name: 'geglu', output, width: config.feedForwardSize }, () =>
      nk.geglu(gate, up, { approximate: 'tanh', out: output }),
    );
  }

  /** One input times several matrices. */
  private project(input: Tensor, weights: Linear[], outputs: Tensor[]): void {
    const { nk, watcher } = this.network;
    const { activations } = weights[0];
    if (watcher || weights.some((weight) => weight.activations !== activations)) {
      return weights.forEach((weight, i) => this.linear(input, weight, outputs[i]));
    }
    const matrices = weights.map(({ matrix }) => matrix);
    nk.matmulEach(input, matrices, { activations, bias: weights.map(({ bias }) => bias), out: outputs });
  }

  private rotateHeads(
    name: string,
    x: Tensor,
    heads: number,
    positions: Tensor<'i32'>,
    ropeTable = this.ropeTable(),
  ): void {
    const { nk, config } = this.network;
    const { headDim } = config;
    const { interleaved } = config.rope;
    this.step({ kind: 'rope', name, output: x, width: heads * headDim }, () =>
      nk.rope(x, ropeTable, { heads, headDim, interleaved, positions, out: x }),
    );
  }

  private ropeTable(): RopeTable {
    const { config, ropeTable, slidingRopeTable, longRopeTable } = this.network;
    if (slidingRopeTable && windowOf(config, this.layer!)) return slidingRopeTable;
    return this.batch.isLong ? longRopeTable! : ropeTable!;
  }

  private step(computation: Computation, run: () => void): void {
    const { watcher } = this.network;
    if (watcher) watcher({ ...computation, layer: this.layer, position: this.position }, run);
    else run();
  }
}
