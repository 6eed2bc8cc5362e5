import { wrongType } from '../../common/arguments.js';
import { Coding, halfSurveyRecord, Kernel, PANEL, wideningRecord } from '../../generated/kernels.js';
import { Allocation, DISPOSE, type Owner } from '../runtime/allocation.js';
import type { Runtime } from '../runtime/runtime.js';
import type { DenseType, Placed, WeightSource } from './format.js';
import type { Weights } from './formats.js';
import type { PackableGgmlType } from './ggml.js';
import { PackedLayout } from './layout.js';

/** Weights in wasm memory, in the order in which the kernels read them. */
export interface PackedMatrix extends Disposable {
  readonly rows: number;
  readonly cols: number;
  /** Of a code, or of a dense weight. */
  readonly bits: number;
  /** The columns that share a scale; `cols` for dense weights. */
  readonly blockSize: number;
  /** Only a matrix packed from a GGUF tensor's bytes has one. */
  readonly ggmlType: PackableGgmlType | undefined;
  /** Only dense weights have one. */
  readonly type: DenseType | undefined;
  readonly byteLength: number;
  /**
   * Replaces the rows from `firstRow` on with weights of the same format. They start at a multiple of 16, and end at one
   * or at the last row.
   */
  setRows(weights: Weights, firstRow: number): void;
  dispose(): void;
}

/** The address of the record that the kernels take for a matrix. */
export const recordOf = ({ layout, start }: Placed): number => start + layout.places.record;

/** Writes all of a matrix but its rows. */
export function startMatrix(runtime: Runtime, { layout, start }: Placed, { groupTable }: WeightSource): void {
  layout.writeRecord(runtime.heap, start);
  if (groupTable) runtime.heap.words.set(groupTable, (start + layout.places.groupIndex) / 4);
}

/** Packs `count` rows of a source, from `first` on, as the rows from `firstRow` on. */
export function packRows(
  runtime: Runtime,
  source: WeightSource,
  first: number,
  count: number,
  target: Placed,
  firstRow: number,
) {
  const { layout, start } = target;
  const panel = firstRow / PANEL;
  source.packRows(runtime, first, count, target, panel);
  if (layout.format.coding !== Coding.f16) return;
  for (const plane of layout.format.type ? (['codes'] as const) : (['scales', 'offsets'] as const)) {
    if (plane === 'offsets' && layout.format.offsetCoding !== Coding.f16) continue;
    const halves = layout.addressOf(plane, start, panel);
    const job = halfSurveyRecord({ w: recordOf(target), halves, panelBytes: layout.panelBytes[plane] });
    runtime.share(Kernel.noteOddHalves, job, Math.ceil(count / PANEL), 0);
  }
}

export class ResidentMatrix implements PackedMatrix, Placed {
  readonly rows: number;
  readonly cols: number;
  readonly bits: number;
  readonly blockSize: number;
  readonly ggmlType: PackableGgmlType | undefined;
  readonly type: DenseType | undefined;
  allocation: Allocation;
  /** 1 for each panel that has no weights yet. Undefined once there is none. */
  private unset: Uint8Array | undefined;

  constructor(
    owner: Owner,
    public layout: PackedLayout,
    private readonly fill: (matrix: ResidentMatrix, weights: Weights, firstRow: number) => void,
  ) {
    ({ rows: this.rows, cols: this.cols } = layout);
    ({ bits: this.bits, blockSize: this.blockSize, ggmlType: this.ggmlType, type: this.type } = layout.format);
    this.allocation = new Allocation(owner, layout.byteLength);
    this.unset = new Uint8Array(layout.panels).fill(1);
  }

  get isWhole(): boolean {
    return this.unset === undefined;
  }

  markSet(firstRow: number, rows: number): void {
    const unset = this.unset?.fill(0, firstRow / PANEL, Math.ceil((firstRow + rows) / PANEL));
    if (!unset?.includes(1)) this.unset = undefined;
  }

  /** Throws unless `row`, or by default every row, has been given its weights. */
  checkSet(name: string, row?: number): void {
    const { unset } = this;
    if (!unset) return;
    row ??= PANEL * unset.indexOf(1);
    if (!unset[Math.floor(row / PANEL)]) return;
    throw new RangeError(
      `${name} must have the rows that are used set with setRows, got one whose row ${row} was never set`,
    );
  }

  get start(): number {
    return this.allocation.address;
  }

  get byteLength(): number {
    return this.layout.byteLength;
  }

  setRows(weights: Weights, firstRow: number): void {
    this.allocation.check('matrix', this.allocation.owner);
    this.fill(this, weights, firstRow);
  }

  /** Moves to a larger allocation whose scales are floats, for rows whose scales would not fit halves. */
  widenScales(runtime: Runtime): void {
    const { layout: old, allocation, start } = this;
    const layout = new PackedLayout(old.rows, old.cols, { ...old.format, coding: Coding.f32 });
    this.allocation = new Allocation(runtime, layout.byteLength);
    this.layout = layout;
    const afterScales = ({ places, panels, panelBytes }: PackedLayout) => places.scales + panels * panelBytes.scales;
    runtime.heap.bytes.copyWithin(this.start, start, start + old.places.scales);
    runtime.heap.bytes.copyWithin(
      this.start + afterScales(layout),
      start + afterScales(old),
      start + old.places.record,
    );
    layout.writeRecord(runtime.heap, this.start);
    const job = wideningRecord({ from: recordOf({ layout: old, start }), to: recordOf(this) });
    runtime.share(Kernel.widenScales, job, layout.panels, 0);
    runtime.commit();
    allocation.free();
  }

  dispose(): void {
    this.allocation.free();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

/** A matrix of which some rows may not be set yet. */
export function checkPartMatrix(owner: Owner, name: string, value: unknown): ResidentMatrix {
  if (!(value instanceof ResidentMatrix)) throw wrongType(name, 'a PackedMatrix from pack', value);
  value.allocation.check(name, owner);
  return value;
}

export function checkMatrix(owner: Owner, name: string, value: unknown): ResidentMatrix {
  const matrix = checkPartMatrix(owner, name, value);
  matrix.checkSet(name);
  return matrix;
}
