// The template of every integer micro-kernel, and the choice among its copies. kinds.ts has the table, and pass.ts says what one
// call covers. All copies add up an output's blocks in the same order, which is why the number of rows in a call changes no bit.
//
// Every stage does the same to neighbouring accumulators, with no store in between, so that V8 can join them into 256 bits.
import { fence, unrolled, vectors } from '../lanes';
import { LINE } from '../matrix';
import { Eight, Five, Four, numberOf, One, Six, Three, Two } from '../numbers';
import { PLACE, sliceBytes, UNFINISHED } from './activations';
import { addBlock } from './block-scales';
import { addRowZeros, hasTerm, startsWithTerm, takeTerm, widenSlice } from './block-sums';
import { Byte16, Byte32, DotForm, formOf, isNarrow, Magnitudes, Short, takesBytes, Wide } from './dot';
import { flips, has, isBuilt, isHalfSlice, isTile, isWay, Kind, Trait } from './kinds';
import { Pass, sourceAfter, sourceOf } from './pass';
import { addSteps, columnBytes, groupSteps, halfSliceSteps } from './steps';

// @inline
function multiplyBlocks(form: DotForm, kind: Kind, rows: u32, pass: Pass): void {
  const traits = pass.traits;
  const rowStep = rows == 1 ? 0 : pass.rowStep;
  const flip = i32x4.splat(flips(form, kind) ? pass.flip : 0);
  const columns: u32 = isHalfSlice(kind, traits) ? 16 : 32;
  const codeBytes = columns * columnBytes(form, kind);
  const activationBytes = sliceBytes(form, columns);
  const halfSteps = halfSliceSteps(form, kind);
  const sums = vectors(16);
  const activations = vectors(8);
  const held = vectors(4);
  const takesTurns = rows > 1 && !isTile(kind);
  const toFar = rows == 1 ? sourceOf(pass, 1).codes - sourceOf(pass, 0).codes : 0;
  let source = sourceOf(pass, 0);
  let block: u32 = 0;
  // Where the block begins, in the first row's activations and in the codes. Panels that take turns count from their own start.
  let blockX = pass.x;
  let blockCodes = takesTurns ? 0 : source.codes;
  for (;;) {
    let x = blockX;
    let codes = blockCodes;
    if (startsWithTerm(form, kind)) takeTerm(form, kind, rows, sums, traits, pass, source, block, x, rowStep);
    for (;;) {
      const near = takesTurns ? source.codes + codes : codes;
      const far = near + toFar;
      for (let sweep: u32 = 0; sweep < unrolled(2); sweep++) {
        if (sweep == 1 && !has(kind, Trait.sweeps)) break;
        for (let group: u32 = 0; group < unrolled(16); group++) {
          const first = group * groupSteps(form, kind, rows);
          if (first == (has(kind, Trait.wholeSlices) ? 2 : 1) * halfSteps) break;
          // A test that the kernel needs anyway is a fence too.
          if (first == halfSteps && has(kind, Trait.halfSlices)) {
            if (isHalfSlice(kind, traits)) break;
          } else if (group > 0 && fence(x, 16 * sweep + group)) break;
          // Half of the sums are still unset, so this one returns.
          if (group == 0 && sweep == 1 && fence(x, 16)) return;
          addSteps(form, kind, rows, sums, activations, held, 0, sweep, first, near, x, rowStep, flip);
          if (rows == 1 && fence(x, 16 + group)) {
            // The far sums need some value here, or the last slice's would hold registers.
            for (let i: u32 = 0; i < unrolled(4); i++) if (group == 0) sums[4 + i] = sums[i];
            break;
          }
          if (rows == 1) addSteps(form, kind, rows, sums, activations, held, 1, sweep, first, far, x, rowStep, flip);
        }
      }
      if (!startsWithTerm(form, kind) && hasTerm(form, kind)) {
        if (!has(kind, Trait.zeros) && fence(x, 32)) return;
        takeTerm(form, kind, rows, sums, traits, pass, source, block, x, rowStep);
      }
      const place = has(kind, Trait.longBlocks) ? load<u32>(x, PLACE) : 0;
      if (isNarrow(form)) widenSlice(form, rows, sums, pass, place);
      if (!(place & UNFINISHED)) break;
      x += activationBytes;
      codes += codeBytes;
    }

    if (takesBytes(form) && has(kind, Trait.rowZeros) && has(traits, Trait.rowZeros)) {
      addRowZeros(rows, sums, source, block, x, rowStep);
    }
    if (!has(kind, Trait.floats) && fence(x, 33)) return;
    for (let index: u32 = 0; index < unrolled(6); index++) {
      if (has(kind, 1 << index) && isWay(kind, traits, 1 << index)) {
        addBlock(kind, 1 << index, rows, sums, pass, source, block, x, rowStep);
        break;
      }
    }

    if (takesTurns) {
      const wasLast = source == pass.last;
      source = wasLast ? sourceOf(pass, 0) : sourceAfter(source, 1);
      if (!wasLast) continue;
    }
    blockX = x + activationBytes;
    blockCodes = codes + codeBytes;
    block++;
    if (blockX != pass.end) continue;
    if (!isTile(kind)) return;

    blockX += (rows - 1) * rowStep;
    if (blockX >= pass.stop) return;
    pass.end += rows * rowStep;
    source.totals += rows * LINE;
    blockCodes = source.codes;
    block = 0;
  }
}

// A copy is named by numbers: the width of its codes, or One for a tile, and which row of that width it is.
type Tile = One;
type Plain = One;
type Long = Two;
type Flipped = Three;
type Half = Four;
type Swept = Five;
type Bare = Six;

// @inline
function kindOf<Bits, Variant>(): Kind {
  const bits = numberOf<Bits>();
  const isLong = numberOf<Variant>() == numberOf<Long>();
  if (bits == numberOf<Tile>())
    return isLong ? Kind.tileLong : numberOf<Variant>() == numberOf<Bare>() ? Kind.tileBare : Kind.tile;
  if (bits == 2) return isLong ? Kind.twoLong : Kind.two;
  if (numberOf<Variant>() == numberOf<Half>()) return bits == 4 ? Kind.fourHalf : Kind.eightHalf;
  if (numberOf<Variant>() == numberOf<Swept>()) return bits == 4 ? Kind.fourSwept : Kind.fiveSwept;
  if (bits == 4) return isLong ? Kind.fourLong : Kind.four;
  if (bits < 8) return bits == 5 ? Kind.five : Kind.six;
  return isLong ? Kind.eightLong : numberOf<Variant>() == numberOf<Flipped>() ? Kind.eightFlipped : Kind.eight;
}

// @ordered
function microKernel<Form, Bits, Variant, Rows>(pass: Pass): void {
  multiplyBlocks(formOf<Form>(), kindOf<Bits, Variant>(), numberOf<Rows>(), pass);
}

// @inline
function runs<Form, Bits, Variant, Rows>(kind: Kind, pass: Pass): bool {
  if (!isBuilt(formOf<Form>(), kindOf<Bits, Variant>(), numberOf<Rows>())) return false;
  if (kind != kindOf<Bits, Variant>()) return false;
  microKernel<Form, Bits, Variant, Rows>(pass);
  return true;
}

// @inline
function runsKind<Form, Rows>(tiles: bool, kind: Kind, pass: Pass): bool {
  if (tiles) {
    return (
      runs<Form, Tile, Bare, Rows>(kind, pass) ||
      runs<Form, Tile, Plain, Rows>(kind, pass) ||
      runs<Form, Tile, Long, Rows>(kind, pass)
    );
  }
  return (
    runs<Form, Four, Plain, Rows>(kind, pass) ||
    runs<Form, Four, Swept, Rows>(kind, pass) ||
    runs<Form, Five, Swept, Rows>(kind, pass) ||
    runs<Form, Four, Long, Rows>(kind, pass) ||
    runs<Form, Five, Plain, Rows>(kind, pass) ||
    runs<Form, Six, Plain, Rows>(kind, pass) ||
    runs<Form, Eight, Plain, Rows>(kind, pass) ||
    runs<Form, Eight, Flipped, Rows>(kind, pass) ||
    runs<Form, Eight, Long, Rows>(kind, pass) ||
    runs<Form, Four, Half, Rows>(kind, pass) ||
    runs<Form, Eight, Half, Rows>(kind, pass) ||
    runs<Form, Two, Plain, Rows>(kind, pass) ||
    runs<Form, Two, Long, Rows>(kind, pass)
  );
}

/** One pass of `Rows` activation rows, on a tile or on a stream. */
// @inline
export function multiplyPass<Rows>(tiles: bool, form: DotForm, kind: Kind, pass: Pass): void {
  // One or two rows fit the registers as they are.
  if (numberOf<Rows>() <= 2) kind &= ~Trait.sweeps;
  let hasRun: bool;
  if (form == DotForm.wide) hasRun = runsKind<Wide, Rows>(tiles, kind, pass);
  else if (!ASC_FEATURE_RELAXED_SIMD) hasRun = runsKind<Short, Rows>(tiles, kind, pass);
  else if (form == DotForm.byte16) hasRun = runsKind<Byte16, Rows>(tiles, kind, pass);
  else if (form == DotForm.byte32) hasRun = runsKind<Byte32, Rows>(tiles, kind, pass);
  else hasRun = runsKind<Magnitudes, Rows>(tiles, kind, pass);
  if (!hasRun) unreachable();
}
