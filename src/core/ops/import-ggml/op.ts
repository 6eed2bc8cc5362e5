import { checkOptions, outOfRange } from '../../../common/arguments.js';
import { type BlockQuantized, zeroPointBytesPerRow } from '../../../encodings/block-quantized.js';
import { GGML_BLOCK_BYTES, GgmlCode, ggmlImportRecord, Kernel } from '../../../generated/kernels.js';
import { checkNotRecording } from '../../runtime/allocation.js';
import { type Operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements } from '../../runtime/tensor.js';
import { ggmlFormat } from '../../weights/ggml.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { checkRowsShape, type RowsShape, slabOf } from '../shapes.js';
import { type GgmlLayout, ggmlLayout, type GgmlType } from './layout.js';

export type GgmlQuery = RowsShape & { type: GgmlType };

export interface Shape {
  type: GgmlType;
  layout: GgmlLayout;
  /** Of ggml's blocks. */
  count: number;
}

function shapeOf(type: GgmlType, shape: RowsShape): Shape {
  const layout = ggmlLayout(type);
  const { rows, cols } = checkRowsShape(shape);
  if (cols % layout.values !== 0) throw outOfRange('cols', `a multiple of ${layout.values} for ${type}`, cols);
  return { type, layout, count: (rows * cols) / layout.values };
}

/** The scales that one of ggml's blocks becomes. */
const scalesIn = ({ values, blockSize }: GgmlLayout): number => values / blockSize;
const floatsIn = (layout: GgmlLayout): number => scalesIn(layout) * (layout.offsets ? 2 : 1);
const codeBytesIn = ({ values, bits }: GgmlLayout): number => (values * bits) / 8;
/** The K types store each scale and minimum as a product. */
const productsIn = (layout: GgmlLayout): number => (scalesIn(layout) > 1 ? floatsIn(layout) : 0);

export const IMPORT_GGML: OperationModel<
  GgmlQuery,
  Shape,
  { bytes: Operand; data: Operand; scales: Operand; offsets: Operand | undefined }
> = {
  name: 'importGgml',
  shapeOf: (query) => shapeOf(checkOptions(query, ['type', 'rows', 'cols'], 'shape').type, query),
  logical: ({ layout, count }) => ({ core: count * productsIn(layout) }),
  bytes: ({ layout, count }) => count * (layout.bytes + codeBytesIn(layout) + 4 * floatsIn(layout)),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { type, layout, count: total }, { bytes, data, scales, offsets }) {
        runtime.inSlabs(total, slabOf(layout.bytes), (first, count) => {
          const write = (plane?: Operand) => (plane ? runtime.write(plane.rows(total, first, count)) : 0);
          const job = ggmlImportRecord({
            type: GgmlCode[type],
            values: layout.values,
            blockBytes: layout.bytes,
            groups: scalesIn(layout),
            bits: layout.bits,
            zeroPoint: ggmlFormat(type).zeroPoint,
            source: runtime.read(bytes.rows(total, first, count)),
            data: write(data),
            scales: write(scales),
            offsets: write(offsets),
          });
          runtime.share(Kernel.importGgml, job, count, 4 * layout.values, GGML_BLOCK_BYTES);
        });
      },
      // One vector multiply widens a block's halves.
      work: ({ layout, count }) => ({
        dequant: count * (4 + productsIn(layout)),
        intOps: layout.bits === 8 ? count * layout.values : 0,
      }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** Reads ggml's blocks into ONNX Runtime's layout, keeping every weight exactly. To multiply them, `pack` their bytes instead. */
    importGgml(type: GgmlType, bytes: Elements<'u8'>, shape: { rows: number; cols: number }): BlockQuantized;
  }
}

export function importGgml(
  runtime: Runtime,
  type: GgmlType,
  bytes: Elements<'u8'>,
  options: RowsShape,
): BlockQuantized {
  checkNotRecording(runtime, 'importGgml');
  const shape = shapeOf(type, checkOptions(options, ['rows', 'cols']));
  const { layout, count } = shape;
  const formula = `rows × cols / ${layout.values} blocks of ${layout.bytes} bytes`;
  const source = sized(runtime, 'bytes', bytes, 'u8', count * layout.bytes, formula);
  const plane = (type: 'u8' | 'f32', each: number) => output(runtime, undefined, type, count * each, 'rows × cols');
  const data = plane('u8', codeBytesIn(layout));
  const scales = plane('f32', scalesIn(layout));
  const offsets = layout.offsets ? plane('f32', scalesIn(layout)) : undefined;
  perform(runtime, IMPORT_GGML, shape, { bytes: source, data, scales, offsets });
  const blocks = { rows: options.rows, cols: options.cols, bits: layout.bits, blockSize: layout.blockSize };
  return {
    ...blocks,
    data: data.value as Uint8Array,
    scales: scales.value as Float32Array,
    ...(layout.zeroPoints && { zeroPoints: new Uint8Array(blocks.rows * zeroPointBytesPerRow(blocks)) }),
    ...(offsets && { offsets: offsets.value as Float32Array }),
  };
}
