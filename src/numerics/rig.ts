// Watches each step of the model's passes, and runs it as the current variant asks.
import type { Activations, Kernels, PackedMatrix } from '../index.js';
import type { Model, WeightInfo } from '../llm/index.js';
import type { Step, Watcher } from '../llm/run/steps.js';
import { isMatrix, type WeightGroup, weightName } from '../llm/weights.js';
import { toHalf } from './half.js';
import { normalizeRow } from './norm-forms.js';
import { StandIn } from './stand-in.js';
import { attendStepwise } from './stepwise-attention.js';
import { type HalfOptions, planVariant, type Variant } from './variant.js';
import { Watch } from './watch.js';

type StepOf<Kind> = Extract<Step, { kind: Kind }>;

export class Rig {
  readonly matrices: WeightInfo[] = [];
  watch = new Watch(false);
  /** The float kernel never forms its unscaled scores, so they are worked out beside it only when asked for. */
  showsScores = false;
  private readonly nk: Kernels;
  private readonly contextLength: number;
  private readonly handles = new Map<string, PackedMatrix>();
  private readonly standIns = new Map<string, StandIn>();
  /** Each layer's keys and values so far, for attention that is worked out here. */
  private readonly history: Float32Array[][] = [];
  private activations: Activations = 'f32';
  private half: HalfOptions | undefined;

  constructor({ kernels, config, weights }: Model) {
    this.nk = kernels;
    this.contextLength = config.contextLength;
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
      const key = JSON.stringify([name === 'embedding' && this.isTied() ? 'lm_head' : name, plan]);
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

  readonly watcher: Watcher = (step, run) => {
    this.watch.layer = step.layer;
    if (step.kind === 'embedding') return this.embed(step, run);
    if (step.kind === 'linear') return this.multiply(step, run);
    if (step.kind === 'rmsNorm') return this.normalize(step, run);
    if (step.kind === 'attention') return this.attend(step, run);
    run();
    // Reports do not tell a layer's two rotations apart, nor its two sums.
    this.see(step, step.kind === 'elementwise' ? step.name : step.kind);
  };

  private see({ name, output, width }: Step, operation = name): void {
    this.watch.see(operation, output.data, width);
  }

  private embed(step: StepOf<'embedding'>, run: () => void): void {
    const standIn = this.standIns.get(step.name);
    if (standIn) this.nk.gather(standIn.pieces[0][0], step.ids, { out: step.output });
    else run();
    this.see(step);
  }

  private multiply(step: StepOf<'linear'>, run: () => void): void {
    const { name, layer, input, weight, output, width } = step;
    const standIn = this.standIns.get(weightName(name as WeightGroup, layer));
    if (!standIn) {
      run();
      return this.see(step);
    }
    const inHalves = this.half?.accumulate;
    const see = (operation: string, sums: Float32Array, width?: number) =>
      inHalves ? this.watch.seeHalfSums(operation, sums, width) : this.watch.see(operation, sums, width);
    const route = inHalves ? 'half sums' : this.activations;
    const result = standIn.multiply(input.data.slice(), weight.bias, route, (partial) => see(`${name} piece`, partial));
    see(name, result, width);
    output.set(result);
  }

  private normalize({ name, input, weight: { gain }, eps, output }: StepOf<'rmsNorm'>, run: () => void): void {
    const width = gain.length;
    const { norm: form = 'f32', accumulate = false } = this.half ?? {};
    if (form === 'f32') {
      if (this.half) this.nk.rmsNorm(input, gain.data.map(toHalf), { eps, out: output });
      else run();
      return this.watch.see(name, output.data, width);
    }
    output.set(input.data);
    for (let at = 0; at < output.length; at += width) {
      normalizeRow(this.watch, name, output.data.subarray(at, at + width), gain.data, { form, accumulate, eps });
    }
  }

  private attend(step: StepOf<'attention'>, run: () => void): void {
    const { watch, half } = this;
    if (half || this.showsScores) {
      const inputs = [step.query.data, ...this.remember(step)];
      attendStepwise(watch, !!half?.accumulate, inputs, step.options, half && step.output.data);
    }
    if (half) return;
    run();
    this.see(step);
  }

  /** The layer's keys and values up to the end of this step's. */
  private remember({ layer, position, key, value, output, width }: StepOf<'attention'>): Float32Array[] {
    const kvWidth = key.length / (output.length / width);
    const kept = (this.history[layer!] ??= [key, value].map(() => new Float32Array(this.contextLength * kvWidth)));
    return [key, value].map((rows, i) => {
      kept[i].set(rows.data, position * kvWidth);
      return kept[i].subarray(0, position * kvWidth + rows.length);
    });
  }
}
