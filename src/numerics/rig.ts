// The kernels that the runner is handed. They tell each call by the weight in it, and run it as the current variant asks.
import type { Activations, AttentionOptions, Kernels, MatmulOptions, PackedMatrix, RmsNormOptions } from '../index.js';
import type { RopeAngles, RopeOptions, Tensor } from '../index.js';
import type { Weight, WeightInfo } from '../llm/index.js';
import { toHalf } from './half.js';
import { normalizeRow } from './norm-forms.js';
import { StandIn } from './stand-in.js';
import { attendStepwise } from './stepwise-attention.js';
import { type HalfOptions, planVariant, type Variant } from './variant.js';
import { Watch } from './watch.js';

/** The runner passes resident tensors, and always an `out`. */
interface Out {
  out: Tensor;
}

const isMatrix = (weight: Weight): weight is WeightInfo & { handle: PackedMatrix } => 'rows' in weight.handle;

export class Rig {
  readonly kernels: Kernels;
  matrices: WeightInfo[] = [];
  watch = new Watch(false);
  /** The float kernel never forms its unscaled scores, so they are worked out beside it only when asked for. */
  showsScores = false;
  private readonly weights = new Map<unknown, Weight>();
  private readonly handles = new Map<string, PackedMatrix>();
  private readonly standIns = new Map<string, StandIn>();
  private activations: Activations = 'f32';
  private half: HalfOptions | undefined;

  constructor(private readonly nk: Kernels) {
    const names = ['gather', 'matmul', 'rmsNorm', 'rope', 'attention', 'swiglu'] as const;
    this.kernels = { ...nk, ...Object.fromEntries(names.map((name) => [name, this[name].bind(this)])) };
  }

  /** The model's weights, once it has loaded. */
  attach(weights: readonly Weight[]): void {
    // Tied embeddings share a handle. As the operand of a matmul it is the head.
    for (const weight of weights) if (weight.group !== 'embedding') this.weights.set(weight.handle, weight);
    for (const { handle, ...info } of weights.filter(isMatrix)) {
      this.matrices.push(info);
      this.handles.set(info.name, handle);
    }
  }

  isTied(): boolean {
    return this.handles.get('embedding') === this.handles.get('lm_head');
  }

  /** The bytes of all matrices as they now are. Tied embeddings that are treated alike count once. */
  apply(variant: Variant): number {
    const plans = planVariant(variant, this.matrices);
    this.reset();
    this.activations = variant.activations ?? 'f32';
    this.half = variant.half;
    this.watch = new Watch(!!variant.half);
    const made = new Map<string, StandIn | undefined>();
    let bytes = 0;
    this.matrices.forEach(({ name }, index) => {
      const [handle, plan] = [this.handles.get(name)!, plans[index]];
      const key = JSON.stringify([this.weights.get(handle)?.name ?? name, plan]);
      if (!made.has(key)) {
        made.set(key, plan && new StandIn(this.nk, handle, plan));
        const size = (made.get(key)?.pieces.flat() ?? [handle]).reduce((sum, { byteLength }) => sum + byteLength, 0);
        bytes += plan?.half && !plan.quantization ? size / 2 : size;
      }
      if (plan) this.standIns.set(name, made.get(key)!);
    });
    return bytes;
  }

  reset(): void {
    for (const standIn of new Set(this.standIns.values())) standIn.dispose();
    this.standIns.clear();
  }

  private seen(operation: string, out: Tensor, width: number): Tensor {
    this.watch.see(operation, out.data, width);
    return out;
  }

  private gather(w: PackedMatrix, ids: ArrayLike<number>, options: Out): Tensor {
    this.watch.layer = undefined;
    return this.seen(
      'embedding',
      this.nk.gather(this.standIns.get('embedding')?.pieces[0][0] ?? w, ids, options),
      w.cols,
    );
  }

  private matmul(x: Tensor, w: PackedMatrix, options: MatmulOptions & Out): Tensor {
    const { name, group } = this.weights.get(w)!;
    const standIn = this.standIns.get(name);
    if (!standIn) return this.seen(group, this.nk.matmul(x, w, options), w.rows);
    const inHalves = this.half?.accumulate;
    const see = (operation: string, sums: Float32Array, width?: number) =>
      inHalves ? this.watch.seeHalfSums(operation, sums, width) : this.watch.see(operation, sums, width);
    const route = inHalves ? 'half sums' : this.activations;
    const result = standIn.multiply(x.data.slice(), options.bias, route, (partial) => see(`${group} piece`, partial));
    see(group, result, w.rows);
    options.out.set(result);
    return options.out;
  }

  private rmsNorm(x: Tensor, weight: Tensor, { eps, residual, out }: RmsNormOptions & Out): Tensor {
    const { group, layer } = this.weights.get(weight)!;
    const width = weight.length;
    // The sum belongs to the layer whose block it ends.
    const input = residual ? this.seen('residual', this.nk.add(residual, x, { out: residual as Tensor }), width) : x;
    this.watch.layer = layer;
    const { norm: form = 'f32', accumulate = false } = this.half ?? {};
    if (form === 'f32')
      return this.seen(
        group,
        this.nk.rmsNorm(input, this.half ? weight.data.map(toHalf) : weight, { eps, out }),
        width,
      );
    out.set(input.data);
    for (let at = 0; at < out.length; at += width) {
      normalizeRow(this.watch, group, out.data.subarray(at, at + width), weight.data, { form, accumulate, eps: eps! });
    }
    return out;
  }

  private rope(x: Tensor, table: RopeAngles, options: RopeOptions & Out): Tensor {
    return this.seen('rope', this.nk.rope(x, table, options), options.heads * options.headDim);
  }

  private attention(q: Tensor, k: Tensor, v: Tensor, options: AttentionOptions & Out): Tensor {
    const { watch, half } = this;
    if (half || this.showsScores)
      attendStepwise(watch, !!half?.accumulate, [q.data, k.data, v.data], options, half && options.out.data);
    return half
      ? options.out
      : this.seen('attention', this.nk.attention(q, k, v, options), options.heads * options.headDim);
  }

  private swiglu(gate: Tensor, up: Tensor, options: Out): Tensor {
    const { cols } = this.matrices.find(({ group }) => group === 'w2')!;
    return this.seen('swiglu', this.nk.swiglu(gate, up, options), cols);
  }
}
