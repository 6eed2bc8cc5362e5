// The builds in the forms that x86 and ARM choose, whichever this CPU would.
import { readFileSync } from 'node:fs';
import binaryen from 'assemblyscript/binaryen';
import { DotForm } from '../../src/generated/kernels.ts';
import { buildOf, HAS_RELAXED } from './kernels.js';

function buildWith(simd, dot, tileRows) {
  const module = binaryen.readBinary(readFileSync(new URL(`../../dist/${simd}.wasm`, import.meta.url)));
  module.setFeatures(binaryen.Features.Atomics | binaryen.Features.SIMD128 | binaryen.Features.RelaxedSIMD);
  for (const [name, value] of Object.entries({ bestDotForm: DotForm[dot], bestTileRows: tileRows })) {
    module.removeExport(name);
    module.addFunction(name, binaryen.none, binaryen.i32, [], module.i32.const(value));
    module.addFunctionExport(name, name);
  }
  const bytes = module.emitBinary();
  module.dispose();
  return buildOf(`${simd}, ${dot}, tiles of ${tileRows} rows`, { module: new WebAssembly.Module(bytes) });
}

export const SIMD128_FORMS = [await buildWith('simd128', 'wide', 2), await buildWith('simd128', 'short', 4)];
export const RELAXED_FORMS = HAS_RELAXED
  ? [await buildWith('relaxed', 'byte16', 2), await buildWith('relaxed', 'byte32', 4)]
  : [];

export const DOT_BUILDS = [...SIMD128_FORMS, ...RELAXED_FORMS];
