// The micro-kernel of both of attention's products: sums[row][output] += Σ x[row][step] · panel[step][output], for one to
// four rows. The panels are laid out as layout.ts says. A step of x is one float, or two 16-bit integers.
//
// Each output adds its terms in order in a lane of its own. So a row has the same bits in a tile of any height, and a sum
// may be stopped after any step and taken up again. Integer sums are exact: quantize.ts and shares.ts keep them in 32 bits.
import { loadSplat, multiplyAdd, storePair, unrolled, vectors } from '../lanes';
import { Four, numberOf, One, Three, Two } from '../numbers';
import { PANEL_LANES } from './layout';

// @shared
export const TILE_ROWS: u32 = 4;
/** More would add to the download, and not to the speed. */
const UNROLLED_STEPS: u32 = 4;

/** What one call multiplies. It is a record because V8 passes only a few arguments in registers. */
@unmanaged
export class Product {
  x: usize;
  /** Bytes from a row of x to the next. */
  xStep: u32;
  panels: usize;
  /** Bytes from a panel to the next. */
  panelStep: u32;
  /** Bytes from a step of a panel to the next. Only floats may have any other than those of layout.ts. */
  stepBytes: u32;
  /** A multiple of STRIP. */
  outputs: u32;
  steps: u32;
  sums: usize;
  /** Bytes from a row of sums to the next. */
  sumStep: u32;
  /** Whether to add to what `sums` holds. Otherwise the sums start at zero. */
  continues: bool;
}

/** V8 joins two loads that widen bytes only if both have an offset. So the addresses of panels are kept this much too low. */
const LEAD: u32 = 8;

/** Four lanes of one step. Bytes are widened to 16 bits as they are loaded. */
// @inline
function loadLanes<Element>(at: usize, offset: u32): v128 {
  return sizeof<Element>() == 1 ? v128.load8x8_s(at, LEAD + offset) : v128.load(at, LEAD + offset);
}

// @inline
function addProducts<Element>(x: v128, lanes: v128, sum: v128): v128 {
  return isFloat<Element>() ? multiplyAdd(x, lanes, sum) : i32x4.add(sum, i32x4.dot_i16x8_s(x, lanes));
}

/**
 * Goes over one or two panels at a time, with two vectors of sums for each row and panel. The two are neighbours in memory
 * and have the same operations, so V8 can join them into one of 256 bits.
 */
function tile<Element, Rows, Panels>(product: Product): void {
  const panelsAtOnce = numberOf<Panels>();
  const vectorBytes: u32 = sizeof<Element>() == 1 ? 8 : 16;
  // Integers are always in blocks, so their steps are offsets that cost no instruction.
  const fixedStep: u32 = isFloat<Element>() ? 0 : 2 * vectorBytes;
  const stepBytes = product.stepBytes;
  // A branch here would put the two halves of a sum in different blocks of code, where V8 does not join them.
  const kept = i32x4.splat(-(<i32>product.continues));
  const sums = vectors(16);
  const lanes = vectors(4);
  for (let panel: u32 = 0; panel * PANEL_LANES < product.outputs; panel += panelsAtOnce) {
    let at = product.sums + panel * (PANEL_LANES * 4);
    for (let row: u32 = 0; row < unrolled(4); row++) {
      for (let i: u32 = 0; i < unrolled(4); i++) {
        if (row < numberOf<Rows>() && i < 2 * panelsAtOnce) sums[4 * row + i] = v128.and(v128.load(at, i * 16), kept);
      }
      at += product.sumStep;
    }
    let first = product.panels + panel * product.panelStep - LEAD;
    let second = first + product.panelStep;
    let x0 = product.x;
    let x1 = x0 + product.xStep;
    let x2 = x1 + product.xStep;
    let x3 = x2 + product.xStep;
    let left: i32 = product.steps;
    do {
      for (let step: u32 = 0; step < unrolled(UNROLLED_STEPS); step++) {
        for (let i: u32 = 0; i < unrolled(4); i++) {
          if (i < 2 * panelsAtOnce)
            lanes[i] = loadLanes<Element>(i < 2 ? first : second, step * fixedStep + (i % 2) * vectorBytes);
        }
        for (let row: u32 = 0; row < unrolled(4); row++) {
          if (row < numberOf<Rows>()) {
            const x = loadSplat((row == 0 ? x0 : row == 1 ? x1 : row == 2 ? x2 : x3) + step * 4);
            for (let i: u32 = 0; i < unrolled(4); i++) {
              if (i < 2 * panelsAtOnce) sums[4 * row + i] = addProducts<Element>(x, lanes[i], sums[4 * row + i]);
            }
          }
        }
        // This branch also keeps V8 from loading for all the steps first, which would spill the sums.
        if (left == step + 1) break;
        if (isFloat<Element>()) {
          first += stepBytes;
          second += stepBytes;
        }
      }
      first += UNROLLED_STEPS * fixedStep;
      second += UNROLLED_STEPS * fixedStep;
      x0 += 4 * UNROLLED_STEPS;
      x1 += 4 * UNROLLED_STEPS;
      x2 += 4 * UNROLLED_STEPS;
      x3 += 4 * UNROLLED_STEPS;
      left -= UNROLLED_STEPS;
    } while (left > 0);
    at = product.sums + panel * (PANEL_LANES * 4);
    const sumStep = product.sumStep;
    for (let row: u32 = 0; row < unrolled(4); row++) {
      for (let i: u32 = 0; i < unrolled(2); i++) {
        if (row < numberOf<Rows>() && i < panelsAtOnce)
          storePair(at, i * 32, sums[4 * row + 2 * i], sums[4 * row + 2 * i + 1]);
      }
      at += sumStep;
    }
  }
}

/**
 * It takes 8 registers of sums to keep the CPU busy, and x86 has room for little more. So four rows take two panels only if
 * `roomy`: where vectors are joined, or there are more registers. There must be at least one step.
 */
// @inline
export function multiplyTile<Element>(rows: u32, roomy: bool, product: Product): void {
  if (rows == 1) tile<Element, One, Two>(product);
  else if (rows == 2) tile<Element, Two, Two>(product);
  else if (rows == 3) tile<Element, Three, One>(product);
  else if (roomy) tile<Element, Four, Two>(product);
  else tile<Element, Four, One>(product);
}
