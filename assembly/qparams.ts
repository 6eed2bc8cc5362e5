// Chooses the quantization parameters of each row: a scale s and a zero point z that map its range onto the codes from
// qmin to qmax. Frameworks differ in the details, and each one's rule is called a dialect here.
//
// Let [lo, hi] be the row's range, widened to include 0, and let s₀ = (hi - lo) / (qmax - qmin).
//
//   executorch-cpu  Works in f64. s is s₀, or 0.1 if 1 / s₀ overflows f32. An s below 6.1e-5 is raised to that, and the
//                   range is stretched to match.
//                   z = qmin - lo / s if |qmin| - |lo / s| < |qmax| - |hi / s|, and otherwise qmax - hi / s.
//   executorch      The same in f32.
//   pytorch         s = max(s₀, 2⁻²³).
//                   z = qmin - lo / s if (qmin + lo / s) + (qmax + hi / s) > 0, and otherwise qmax - hi / s.
//   torchao         s = max(s₀, 2⁻²³), and z = qmin - round(lo / s).
//
// z is then clamped to the codes and rounded, with ties to even. A row with a NaN or an infinity gets s = NaN and z = 0.
// The code selects between values where it might branch, so that every row executes the same, countable, arithmetic.
import { isFiniteSpan, spanOf, widthOf } from './span';

// @shared
export const enum DialectCode {
  ExecutorchCpu,
  Executorch,
  Pytorch,
  Torchao,
}

const SMALLEST_SCALE: f32 = 6.1e-5;

/** Rounds to f32 unless `wide`. One f64 operation on f32 values, rounded so, gives exactly the f32 operation's result. */
// @inline
function fit(value: f64, wide: bool): f64 {
  return wide ? value : <f64>(<f32>value);
}

export function chooseQParams(
  rows: u32,
  cols: u32,
  dialect: DialectCode,
  qmin: f64,
  qmax: f64,
  steps: f64,
  x: usize,
  scales: usize,
  zeroPoints: usize,
): void {
  const wide = dialect == DialectCode.ExecutorchCpu;
  for (; rows > 0; rows--, x += cols * 4, scales += 4, zeroPoints += 4) {
    const span = spanOf(x, cols);
    let low = f32x4.extract_lane(span, 0);
    let high = f32x4.extract_lane(span, 1);
    const finite = isFiniteSpan(low, high);
    let scale = fit((wide ? <f64>high - <f64>low : widthOf(low, high)) / steps, wide);

    if (dialect >= DialectCode.Pytorch) {
      scale = max(scale, <f64>f32.EPSILON);
    } else {
      // 1 / s overflows f32 up to 2⁻¹²⁸.
      if (<f32>scale <= reinterpret<f32>(0x00200000)) scale = fit(0.1, wide);
      const oneSided = low == 0 || high == 0;
      const factor = SMALLEST_SCALE / <f32>scale;
      const small = scale < <f64>SMALLEST_SCALE;
      const lowEnd = select<f32>(select<f32>(0, -(<f32>steps), low == 0), low, oneSided);
      const highEnd = select<f32>(select<f32>(<f32>steps, 0, low == 0), high, oneSided);
      const stretch = select<f32>(SMALLEST_SCALE, factor, oneSided);
      low = select<f32>(lowEnd, low, small) * select<f32>(stretch, 1, small);
      high = select<f32>(highEnd, high, small) * select<f32>(stretch, 1, small);
      scale = max(scale, <f64>SMALLEST_SCALE);
    }

    const below = fit(<f64>low / scale, wide);
    let zeroPoint: f64;
    if (dialect == DialectCode.Torchao) {
      zeroPoint = qmin - nearest(below);
    } else {
      const over = fit(<f64>high / scale, wide);
      const fromLow =
        dialect == DialectCode.Pytorch
          ? fit(qmin + below, wide) + fit(qmax + over, wide) > 0
          : fit(abs(qmin) - abs(below), wide) < fit(abs(qmax) - abs(over), wide);
      zeroPoint = select<f64>(qmin, qmax, fromLow) - select<f64>(below, over, fromLow);
    }
    store<f32>(scales, select<f32>(<f32>scale, NaN, finite));
    store<i32>(zeroPoints, select<i32>(<i32>nearest(<f32>min(max(zeroPoint, qmin), qmax)), 0, finite));
  }
}

/** A unit of work is a row. */
// @shared
@unmanaged
export class RowFitting {
  cols: u32;
  dialect: DialectCode;
  qmin: i32;
  qmax: i32;
  x: usize;
  scales: usize;
  zeroPoints: usize;
}

export function chooseQParamsPerRow(begin: u32, end: u32, _scratch: usize, job: RowFitting): void {
  const x = job.x + begin * job.cols * 4;
  const at = begin * 4;
  const steps = job.qmax - job.qmin;
  chooseQParams(end - begin, job.cols, job.dialect, job.qmin, job.qmax, steps, x, job.scales + at, job.zeroPoints + at);
}
