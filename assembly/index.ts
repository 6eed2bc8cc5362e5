// The kernels. None allocates or keeps state, so any number of threads may run them over one memory. Those that threads
// share take (begin, end, scratch, job): a range of their output, memory of their own, and a record of the operands.
export { add, mul } from './arithmetic';
export { attention } from './attention/attention';
export { appendCache, moveSlot, readCache } from './attention/cache';
export { attentionScratchBytes } from './attention/job';
export { mergeAttention } from './attention/merge';
export { quantizeBlocks } from './blocks/quantize';
export { convert } from './convert';
export { gelu } from './gelu';
export { layerNorm } from './layer-norm';
export { prepareActivations } from './matmul/activations';
export { bestDotForm, bestHighCodes, bestTileRows, isRelaxed } from './matmul/device';
export { floatScratchBytes, matmulFloat, matmulFloatRow } from './matmul/float';
export { integerScratchBytes, matmulInteger, matmulIntegerRows } from './matmul/integer';
export { dequantizePerRow, quantizePerRow } from './per-row';
export { chooseQParams } from './qparams';
export { quantizeGgml, quantizeGgmlScratchBytes } from './quantizer/quantize';
export { rmsNorm } from './rms-norm';
export { rope } from './rope';
export { ropeTable } from './rope-table';
export { argmax, softmax } from './softmax';
export { swiglu } from './swiglu';
export { dequantizeRows, dequantizeScratchBytes } from './weights/dequantize';
export { importGgml } from './weights/ggml/import';
export { packGgml } from './weights/ggml/pack';
export { noteOddHalves } from './weights/halves';
export { interleave, splitZeroPoints, spreadHalves, spreadZeroPoints } from './weights/pack';
export { widenScales } from './weights/scales';
