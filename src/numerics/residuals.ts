// The residual stream of a float pass, saved after each block. A variant that leaves the first blocks as they are
// starts from the last of these, with the bits that running them would give.
import type { Step } from '../llm/run/steps.js';
import { type WeightGroup, weightName } from '../llm/weights.js';

export type StepOf<Kind> = Extract<Step, { kind: Kind }>;

export const matrixNameOf = ({ name, layer }: StepOf<'linear' | 'embedding'>): string =>
  weightName(name as WeightGroup, layer);

export interface Checkpoint {
  layer: number | undefined;
  name: string;
  /** [tokens, width]. */
  values: Float32Array;
}

export class Residuals {
  private readonly checkpoints: Checkpoint[] = [];
  /** For each matrix, how many checkpoints come before it. */
  private readonly passed = new Map<string, number>();

  constructor(private readonly tokens: number) {}

  /** Takes each step of the float pass, once it has run. */
  record(step: Step): void {
    const { name, layer, position, output, width } = step;
    if (step.kind === 'linear' && position === 0) this.passed.set(matrixNameOf(step), this.checkpoints.length);
    if (step.kind !== 'residual') return;
    if (position === 0) this.checkpoints.push({ layer, name, values: new Float32Array(this.tokens * width) });
    this.checkpoints.find((point) => isAt(step, point))!.values.set(output.data, position * width);
  }

  /** The last checkpoint before any of these matrices is used. */
  before(matrices: readonly string[]): Checkpoint | undefined {
    return this.checkpoints[this.countBefore(matrices) - 1];
  }

  /** The share of the blocks that a change to these matrices makes run again. */
  shareAfter(matrices: readonly string[]): number {
    return 1 - this.countBefore(matrices) / this.checkpoints.length;
  }

  private countBefore(matrices: readonly string[]): number {
    return Math.min(this.checkpoints.length, ...matrices.map((name) => this.passed.get(name) ?? 0));
  }
}

export const isAt = (step: Step, { layer, name }: Checkpoint): boolean => step.layer === layer && step.name === name;
