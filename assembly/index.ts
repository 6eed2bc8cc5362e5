// The kernels. None allocates or keeps state, so any number of threads may run them over one memory. Each takes
// (begin, end, scratch, job): a range of its units of work, memory of its own, and a record of the operands. The other exports
// give sizes, choose forms, or run the kernels: see commands.ts.
export { activate } from './activation';
export { add, mul } from './arithmetic';
export { attention } from './attention/attention';
export { appendCache, moveSlots, readCache } from './attention/cache';
export { attentionScratchBytes } from './attention/job';
export { findSpans } from './attention/mask';
export { mergeAttention } from './attention/merge';
export { batchMatmul } from './batch-matmul';
export { quantizeBlocks } from './blocks/quantize';
export { combine } from './combine';
export { runCommands, serveCommands } from './commands';
export { convert } from './convert';
export { checkIndices } from './indices';
export { layerNorm } from './layer-norm';
export { prepareActivations, preparingScratchBytes } from './matmul/activations';
export { bestDotForm, bestHighCodes, bestTileRows, isRelaxed, mayLackAvx } from './matmul/device';
export { floatScratchBytes, matmulFloat, matmulFloatRow } from './matmul/float';
export { integerScratchBytes, matmulInteger, matmulIntegerRows } from './matmul/integer';
export { dequantizePerRow, quantizePerRow } from './per-row';
export { chooseQParamsPerRow } from './qparams';
export { quantizeGgml, quantizeGgmlScratchBytes } from './quantizer/quantize';
export { rearrange } from './rearrange';
export { rmsNorm } from './rms-norm';
export { rope } from './rope';
export { ropeTable } from './rope-table';
export { argmax, softmax } from './softmax';
export { dequantizeRows, dequantizeScratchBytes } from './weights/dequantize';
export { importGgml } from './weights/ggml/import';
export { packGgml } from './weights/ggml/pack';
export { sortByGroup } from './weights/groups';
export { noteOddHalves } from './weights/halves';
export { interleave, splitZeroPoints, spreadHalves, spreadZeroPoints } from './weights/pack';
export { widenScales } from './weights/scales';
