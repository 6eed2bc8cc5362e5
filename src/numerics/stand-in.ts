// What takes the place of one float matrix in a variant: its pieces, rounded or quantized.
import { type Activations, type Floats, type Kernels, packedByteLength, type PackedMatrix } from '../core/index.js';
import { quantizedByteLength, quantizeRows } from '../llm/quantize.js';
import { dot } from './half.js';
import type { MatrixPlan } from './variant.js';

/** Matrices are read this many rows at a time. A multiple of 16, as `setRows` needs. */
const SLAB_ROWS = 256;

const rowsOf = (nk: Kernels, matrix: PackedMatrix, first: number, end: number): Float32Array =>
  nk.gather(
    matrix,
    Int32Array.from({ length: end - first }, (_, i) => first + i),
  );

const inHalves = (nk: Kernels, values: Float32Array): Float32Array =>
  nk.convert(nk.convert(values, { from: 'f32', to: 'f16' }), { from: 'f16', to: 'f32', out: values });

/** Piece `index` of `pieces` of every row. */
function columnsOf(values: Float32Array, cols: number, index: number, pieces: number): Float32Array {
  if (pieces === 1) return values;
  const width = cols / pieces;
  const piece = new Float32Array(values.length / pieces);
  for (let from = index * width, to = 0; to < piece.length; from += cols, to += width)
    piece.set(values.subarray(from, from + width), to);
  return piece;
}

export function standInBytes(original: PackedMatrix, { inPieces, outPieces, quantization, half }: MatrixPlan): number {
  const [rows, cols] = [original.rows / outPieces, original.cols / inPieces];
  const pieceBytes = quantization
    ? quantizedByteLength(rows, cols, quantization)
    : packedByteLength(half ? { rows, cols, type: 'f16' } : { rows, cols, bits: 32 });
  return inPieces * outPieces * pieceBytes;
}

export class StandIn {
  /** [out piece][in piece]. */
  readonly pieces: PackedMatrix[][] = [];

  constructor(
    private readonly nk: Kernels,
    private readonly original: PackedMatrix,
    private readonly plan: MatrixPlan,
  ) {
    const { inPieces, outPieces, quantization } = plan;
    // Such a plan only rounds to halves, which these weights are already.
    if (original.type === 'f16' && !quantization && inPieces * outPieces === 1) {
      this.pieces.push([original]);
      return;
    }
    try {
      for (let index = 0; index < plan.outPieces; index++) this.makePieces(index);
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** `round` is given each sum of an in-split as it is formed. */
  multiply(
    x: Float32Array,
    bias: Floats | undefined,
    route: Activations | 'half sums',
    round: (partial: Float32Array) => void,
  ): Float32Array {
    const { rows, cols } = this.original;
    const { inPieces, outPieces } = this.plan;
    const width = rows / outPieces;
    const result = new Float32Array((x.length / cols) * rows);
    const inputs = Array.from({ length: inPieces }, (_, index) => columnsOf(x, cols, index, inPieces));
    this.pieces.forEach((pieces, index) => {
      const partials = pieces.map((piece, i) => this.multiplyPiece(inputs[i], piece, route));
      if (inPieces > 1) partials.forEach(round);
      const sums = partials.reduce((sum, partial) => (round(this.nk.add(sum, partial, { out: sum })), sum));
      for (let row = 0; row < sums.length / width; row++)
        result.set(sums.subarray(row * width, (row + 1) * width), row * rows + index * width);
    });
    const terms = bias instanceof Float32Array ? bias : bias?.data.slice();
    if (terms && this.plan.half) inHalves(this.nk, terms);
    return terms ? result.map((value, i) => value + terms[i % rows]) : result;
  }

  dispose(): void {
    for (const piece of this.pieces.flat()) if (piece !== this.original) piece.dispose();
  }

  private makePieces(outIndex: number): void {
    const { nk, original } = this;
    const { inPieces, outPieces, quantization, half } = this.plan;
    const totalRows = original.rows / outPieces;
    const pieces: PackedMatrix[] = (this.pieces[outIndex] = []);
    for (let row = 0; row < totalRows; row += SLAB_ROWS) {
      const [first, rows] = [outIndex * totalRows + row, Math.min(SLAB_ROWS, totalRows - row)];
      const slab = rowsOf(nk, original, first, first + rows);
      if (half && quantization) inHalves(nk, slab);
      for (let index = 0; index < inPieces; index++) {
        const weights = this.encode(columnsOf(slab, original.cols, index, inPieces), index);
        if (row === 0) pieces[index] = nk.pack(weights, { totalRows });
        else pieces[index].setRows(weights, row);
      }
    }
  }

  /** Some rows of one piece of the in axis, ready for `pack`. */
  private encode(data: Float32Array, inIndex: number): Parameters<Kernels['pack']>[0] {
    const { nk } = this;
    const { inPieces, quantization, half } = this.plan;
    const cols = this.original.cols / inPieces;
    const rows = data.length / cols;
    if (!quantization)
      return half
        ? { rows, cols, data: nk.convert(data, { from: 'f32', to: 'f16' }), type: 'f16' }
        : { rows, cols, data };
    const importance =
      'importance' in quantization && quantization.importance?.subarray(inIndex * cols, (inIndex + 1) * cols);
    const weights = quantizeRows(nk, data, cols, importance ? { ...quantization, importance } : quantization);
    if (half && 'scales' in weights) inHalves(nk, weights.scales as Float32Array);
    return weights;
  }

  private multiplyPiece(x: Float32Array, piece: PackedMatrix, route: Activations | 'half sums'): Float32Array {
    const { nk } = this;
    if (route !== 'half sums') return nk.matmul(x, piece, { activations: this.plan.quantization ? route : 'f32' });
    const { rows, cols } = piece;
    const result = new Float32Array((x.length / cols) * rows);
    for (let first = 0; first < rows; first += SLAB_ROWS) {
      const weights = inHalves(nk, rowsOf(nk, piece, first, Math.min(first + SLAB_ROWS, rows)));
      for (let m = 0; m < x.length / cols; m++) {
        for (let n = 0; n < weights.length / cols; n++)
          result[m * rows + first + n] = dot(true, x, m * cols, weights, n * cols, cols);
      }
    }
    return result;
  }
}
