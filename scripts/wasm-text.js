import binaryen from 'assemblyscript/binaryen';

const { Atomics, SIMD128, RelaxedSIMD, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt } = binaryen.Features;

/** The module of a text that the build has rewritten. It may use no feature that the kernels do not. */
export function parseModule(text) {
  const module = binaryen.parseText(text);
  module.setFeatures(Atomics | SIMD128 | RelaxedSIMD | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt);
  if (!module.validate()) throw new Error('a rewrite broke the module');
  return module;
}
