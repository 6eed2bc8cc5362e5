// The builds, with the relaxed one in each form of the integer dot product, whichever this CPU would choose.
import { readFileSync } from 'node:fs';
import { DotForm } from '../../src/generated/kernels.ts';
import { buildOf, BUILDS, HAS_RELAXED } from './kernels.js';

async function relaxedWith(name, form) {
  const { default: binaryen } = await import('assemblyscript/binaryen');
  const module = binaryen.readBinary(readFileSync(new URL('../../dist/relaxed.wasm', import.meta.url)));
  module.setFeatures(binaryen.Features.MVP | binaryen.Features.SIMD128 | binaryen.Features.RelaxedSIMD);
  module.removeExport('bestDotForm');
  module.addFunction('fixedDotForm', binaryen.none, binaryen.i32, [], module.i32.const(form));
  module.addFunctionExport('fixedDotForm', 'bestDotForm');
  const bytes = module.emitBinary();
  module.dispose();
  return buildOf(`relaxed, ${name}`, { module: new WebAssembly.Module(bytes) });
}

export const RELAXED_FORMS = HAS_RELAXED
  ? [await relaxedWith('16-bit dot', DotForm.byte16), await relaxedWith('32-bit dot', DotForm.byte32)]
  : [];

export const DOT_BUILDS = [BUILDS[0], ...RELAXED_FORMS];
