// Watches each step of a run of the float model, and computes it as one setup asks.
import type { Kernels, PackedMatrix } from '../core/index.js';
import type { Model } from '../llm/index.js';
import type { Step } from '../llm/run/steps.js';
import { toHalf } from './half.js';
import { normalizeRow } from './norm-forms.js';
import { type Checkpoint, isAt, matrixNameOf, type StepOf } from './residuals.js';
import type { Borrowed, Setup } from './setup.js';
import { StandIns } from './stand-ins.js';
import { attendStepwise } from './stepwise-attention.js';
import { Watch } from './watch.js';

export class Rig {
  readonly watch: Watch;
  /** Where set, each pass skips the steps up to it. */
  start: Checkpoint | undefined;
  /** Looking at every result takes time, and is needed only for peaks, for faults and to round to halves. */
  sees: 'nothing' | 'results' | 'results and scores' = 'nothing';
  private readonly nk: Kernels;
  private readonly contextLength: number;
  private readonly standIns: StandIns;
  /** Each layer's keys and values so far, for attention that is worked out here. */
  private readonly history: Float32Array[][] = [];
  private isSkipping = false;

  constructor(
    { kernels, config }: Model,
    originals: ReadonlyMap<string, PackedMatrix>,
    private readonly setup: Setup,
  ) {
    this.nk = kernels;
    this.contextLength = config.contextLength;
    this.standIns = new StandIns(kernels, originals, setup.plans);
    this.watch = new Watch(!!setup.half);
  }

  step(step: Step, run: () => void): void {
    if (step.kind === 'embedding') this.isSkipping = !!this.start;
    if (this.isSkipping) return this.skip(step, this.start!);
    this.watch.layer = step.layer;
    if (step.kind === 'embedding') return this.embed(step, run);
    if (step.kind === 'linear') return this.multiply(step, run);
    if (step.kind === 'rmsNorm') return this.normalize(step, run);
    if (step.kind === 'attention') return this.attend(step, run);
    run();
    // Reports do not tell a layer's two rotations apart, nor its two sums.
    this.see(step, step.kind === 'elementwise' ? step.name : step.kind);
  }

  dispose(): void {
    this.standIns.dispose();
  }

  private skip(step: Step, start: Checkpoint): void {
    if (!isAt(step, start)) return;
    const first = step.position * step.width;
    step.output.set(start.values.subarray(first, first + step.output.length));
    this.isSkipping = false;
  }

  private see({ name, output, width }: Step, operation = name, rowWidth = width): void {
    if (this.setup.half || this.sees !== 'nothing') this.watch.see(operation, output.data, rowWidth);
  }

  private embed(step: StepOf<'embedding'>, run: () => void): void {
    const name = matrixNameOf(step);
    const table = this.setup.borrowed.get(name)?.matrix ?? this.standIns.get(name)?.pieces[0][0];
    if (table) this.nk.gather(table, step.ids, { out: step.output });
    else run();
    this.see(step);
  }

  private multiply(step: StepOf<'linear'>, run: () => void): void {
    const { name, input, weight, output, width } = step;
    const { borrowed, half, activations } = this.setup;
    const other = borrowed.get(matrixNameOf(step));
    const standIn = this.standIns.get(matrixNameOf(step));
    if (!standIn || (!half && standIn.pieces.flat().length === 1)) {
      if (other ?? standIn) this.multiplyBy(step, other ?? { matrix: standIn!.pieces[0][0] });
      else run();
      return this.see(step);
    }
    const inHalves = half?.accumulate;
    const see = (operation: string, sums: Float32Array, width?: number) =>
      inHalves ? this.watch.seeHalfSums(operation, sums, width) : this.watch.see(operation, sums, width);
    const route = inHalves ? 'half sums' : activations;
    const result = standIn.multiply(input.data.slice(), weight.bias, route, (partial) => see(`${name} piece`, partial));
    see(name, result, width);
    output.set(result);
  }

  private multiplyBy(
    { input, weight: { bias }, output, width }: StepOf<'linear'>,
    { matrix, rowOrder }: Borrowed,
  ): void {
    const activations = matrix.type ? 'f32' : this.setup.activations;
    if (!rowOrder) return void this.nk.matmul(input, matrix, { activations, bias, out: output });
    const sums = this.nk.matmul(input, matrix, { activations });
    const terms = bias?.data;
    output.set(sums.map((_, at) => sums[at - (at % width) + rowOrder[at % width]] + (terms?.[at % width] ?? 0)));
  }

  private normalize(step: StepOf<'rmsNorm'>, run: () => void): void {
    const { name, input, weight, eps, output } = step;
    const { half } = this.setup;
    const width = weight.gain.length;
    const { norm: form = 'f32', accumulate = false } = half ?? {};
    if (form === 'f32') {
      if (half) this.nk.rmsNorm(input, weight.gain.data.map(toHalf), { eps, out: output });
      else run();
      return this.see(step, name, width);
    }
    output.set(input.data);
    for (let at = 0; at < output.length; at += width) {
      normalizeRow(this.watch, name, output.data.subarray(at, at + width), weight.gain.data, { form, accumulate, eps });
    }
  }

  private attend(step: StepOf<'attention'>, run: () => void): void {
    const { half } = this.setup;
    // The float kernel never forms its unscaled scores, so they are worked out beside it.
    if (half || this.sees === 'results and scores') {
      const inputs = [step.query.data, ...this.remember(step)];
      attendStepwise(this.watch, !!half?.accumulate, inputs, step.options, half && step.output.data);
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
