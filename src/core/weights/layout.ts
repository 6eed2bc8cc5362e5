// Sizes and places of the planes that assembly/matrix.ts describes.
import { outOfRange } from '../../common/arguments.js';
import { roundUp } from '../../common/multiples.js';
import { Coding, LINE, MATRIX_RECORD_BYTES, matrixRecord, PANEL, SUPERBLOCK } from '../../generated/kernels.js';
import type { Heap } from '../runtime/heap.js';
import type { Format } from './format.js';

export const isTwoLevel = (coding: Coding | undefined): boolean =>
  coding === Coding.halfTimesByte || coding === Coding.halfTimesNibble;

const BYTES_PER_BLOCK: Record<Coding, number> = {
  [Coding.f32]: 4,
  [Coding.f16]: 2,
  [Coding.bf16]: 2,
  [Coding.power]: 1,
  [Coding.halfTimesByte]: 1,
  [Coding.halfTimesNibble]: 0.5,
};

export class PackedLayout {
  readonly panels: number;
  /** Of a row as it is stored. Only uneven groups make them more than `cols`. */
  readonly storedCols: number;
  /** In a row; 0 for dense weights. */
  readonly blocks: number;
  /** The integer kernels take this many columns at a time, and a row of codes is padded to a multiple of it. */
  readonly sliceColumns: number;
  /** The bytes that each plane has for one panel. */
  readonly panelBytes: Record<'codes' | 'scales' | 'offsets' | 'zeros' | 'fractions', number>;
  /** Where each part begins. The codes come first, so that their lines are cache lines; other parts that are absent have 0. */
  readonly places = { codes: 0, scales: 0, offsets: 0, zeros: 0, fractions: 0, groupIndex: 0, table: 0, record: 0 };
  /** The bytes that hold one row. */
  readonly rowBytes: number;
  readonly byteLength: number;

  constructor(
    readonly rows: number,
    readonly cols: number,
    readonly format: Format,
  ) {
    const { type, bits, blockSize, coding, offsetCoding, zeroPoints, groupIndex, table } = format;
    // A run of such codes must begin at a multiple of 32 columns, as every superblock does.
    if ((bits === 3 || bits === 5) && blockSize % 32 !== 0 && !isTwoLevel(coding)) {
      throw outOfRange('blockSize', `a multiple of 32 for codes of ${bits} bits`, blockSize);
    }
    const storedCols = (this.storedCols = format.storedCols ?? cols);
    const blocks = (this.blocks = type ? 0 : Math.ceil(storedCols / blockSize));
    this.panels = Math.ceil(rows / PANEL);
    this.sliceColumns = blockSize % 32 === 0 && bits !== 6 ? 32 : 16;
    const planeBytes = (of: Coding) =>
      PANEL * (blocks * BYTES_PER_BLOCK[of] + (isTwoLevel(of) ? (2 * cols) / SUPERBLOCK : 0));
    this.panelBytes = {
      codes: LINE * Math.ceil(((type ? cols : roundUp(storedCols, this.sliceColumns)) * bits) / 32),
      scales: planeBytes(coding),
      offsets: offsetCoding === undefined ? 0 : planeBytes(offsetCoding),
      zeros: zeroPoints ? PANEL * blocks : 0,
      fractions: zeroPoints === 'float' ? LINE * blocks : 0,
    };

    let end = 0;
    const place = (part: keyof typeof this.places, bytes: number) => {
      if (bytes > 0) this.places[part] = end;
      end += bytes;
    };
    for (const [plane, bytes] of Object.entries(this.panelBytes))
      place(plane as keyof typeof this.panelBytes, this.panels * bytes);
    this.rowBytes = Object.values(this.panelBytes).reduce((sum, bytes) => sum + bytes) / PANEL;
    place('groupIndex', groupIndex ? (2 * cols + blocks) * 4 : 0);
    place('table', table?.length ?? 0);
    place('record', MATRIX_RECORD_BYTES);
    this.byteLength = end;
  }

  /** The blocks of a row as the caller holds it. */
  get givenBlocks(): number {
    return this.blocks && Math.ceil(this.cols / this.format.blockSize);
  }

  withRows(rows: number): PackedLayout {
    return rows === this.rows ? this : new PackedLayout(rows, this.cols, this.format);
  }

  /** Where a panel's part of a plane is, in a matrix that begins at `start`. */
  addressOf(plane: keyof typeof this.panelBytes, start: number, panel: number): number {
    return start + this.places[plane] + panel * this.panelBytes[plane];
  }

  /** The record that the kernels read, for a matrix that begins at `start`. */
  recordAt(start: number): Uint32Array {
    const { rows, cols, storedCols, blocks, places, panelBytes } = this;
    const { bits, blockSize, zeroPoint, centre, coding, offsetCoding = coding } = this.format;
    const at = (part: keyof typeof places) => places[part] && start + places[part];
    return matrixRecord({
      ...{ rows, cols, storedCols, bits, blockSize, blocks, zeroPoint, centre, coding, offsetCoding },
      hasOddHalves: 0,
      lines: panelBytes.codes / LINE,
      codes: start,
      table: at('table'),
      scales: at('scales'),
      scaleBytes: panelBytes.scales,
      offsets: at('offsets'),
      offsetBytes: panelBytes.offsets,
      zeros: at('zeros'),
      fractions: at('fractions'),
      groupIndex: at('groupIndex'),
    });
  }

  /** Writes that record, and the table of levels. */
  writeRecord(heap: Heap, start: number): void {
    heap.words.set(this.recordAt(start), (start + this.places.record) / 4);
    heap.bytes.set(this.format.table ?? [], start + this.places.table);
  }
}
