import { type Activations, createKernels, type KernelOptions } from '../../core/index.js';
import { locate } from '../../sources/locate.js';
import { isOnnx } from '../../formats/onnx/open.js';
import { sourceOptions, withModelFiles } from '../model-source.js';
import type { Format } from '../options.js';
import { onnxMatmuls, storedMatmuls } from '../../tools/estimate/matmuls.js';
import { estimateCsv, estimateText } from '../../tools/estimate/tables.js';
import { estimateReport } from '../../tools/estimate/work.js';
import { print } from '../output/stdout.js';

export interface EstimateFlags extends Pick<KernelOptions, 'simd'> {
  m: number[];
  activations?: Activations;
  format: Format;
}

export async function estimate(source: string, { m, activations, simd, format }: EstimateFlags): Promise<void> {
  const location = await locate(source, sourceOptions(source));
  // A graph has no header, so its whole file is downloaded, and is then worth keeping.
  const model = await (isOnnx(location) ? withModelFiles(source, onnxMatmuls) : storedMatmuls(location));
  const nk = await createKernels({ simd });
  try {
    const report = estimateReport(nk, model, m, activations);
    if (format === 'json') print(JSON.stringify(report, undefined, 2));
    else print(format === 'csv' ? estimateCsv(report) : estimateText(report, format === 'markdown'));
  } finally {
    nk.dispose();
  }
}
