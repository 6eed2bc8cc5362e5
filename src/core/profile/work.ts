/**
 * Float operations. An add, subtract, multiply, divide or square root counts 1 a lane and a fused multiply-add 2, padding
 * included. Conversions, comparisons, min, max, abs and rounding count 0.
 */
export interface Flops {
  /** The operation's own arithmetic. */
  core: number;
  bias: number;
  /** Applying scales, zero points and offsets. */
  dequant: number;
  /** Finding and applying quantization parameters. */
  quantize: number;
  other: number;
  total: number;
}

export interface RouteWork {
  /** The method's name. */
  op: string;
  route: string;
  /** What the formula asks for, the same on every route. */
  logical: { core: number; bias: number };
  /** What this route executes. */
  flops: Flops;
  /** False where the work depends on the data. */
  exact: boolean;
  /** Integer multiplies and adds on data. */
  intOps: number;
  /** Operands read plus results written. */
  bytes: number;
}
