// What a matmul on int8 activations needs beyond a float one. src/core/ops/matmul/plan.ts makes the choices.
import { ceilDiv } from '../lanes';
import { DotForm } from './dot';
import { Kind } from './kinds';
import { Product } from './product';

// @shared
@unmanaged
export class IntegerProduct extends Product {
  /** The activations as activations.ts prepares them. */
  prepared: usize;
  /** How each row's scale and zero point are chosen, or -1 for a scale in each block. */
  dialect: i32;
  /** The address of a scale and then a zero point that all rows share, or 0. */
  shared: usize;
  form: DotForm;
  kind: Kind;
  /** What the matrix needs of its kernel. They name no way if its scales must be decoded first. */
  traits: u32;
  /** 0x80 where codes of 8 bits must become signed for the dot product, and otherwise 0. */
  flip: u32;
  /** 16 or 32. */
  sliceColumns: u32;
  /** The blocks of a run of prepared activations. Streams have one run. */
  runBlocks: u32;
  /** The bytes of a row's prepared activations: in a whole run, and in all. */
  runBytes: u32;
  rowBytes: u32;
  /** The address of another product of the same prepared activations, or 0. */
  next: usize;

  /** Where the blocks before `block` end, in whole slices. */
  // @inline
  columnOf(block: u32): u32 {
    return min(block * this.w.blockSize, ceilDiv(this.w.storedCols, this.sliceColumns) * this.sliceColumns);
  }

  /** The bytes of a row in the run that begins `before` bytes into it. */
  // @inline
  bytesInRun(before: u32): u32 {
    return min(this.runBytes, this.rowBytes - before);
  }
}
