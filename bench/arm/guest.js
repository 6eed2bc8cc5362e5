// Runs on ARM, in Deno: one matmul of each case, between two calls of a marker that shows in the trace.
//
// The trace needs optimized code from the first call on, but start-up may choose other forms in that tier. So a first run, under
// default flags, prints what start-up's probes answer. The traced run is given those answers.
import { matmulCall, weightsOf } from '../release/matmul.js';

/** A module with one empty function, exported as `f` and named `marker`. */
const MARKER = '\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x02\x01\0\x07\x05\x01\x01f\0\0\x0a\x04\x01\x02\0\x0b';
const MARKER_NAME = '\0\x10\x04name\x01\x09\x01\0\x06marker';
const markerBytes = Uint8Array.from(MARKER + MARKER_NAME, (character) => character.charCodeAt(0));
const { f: mark } = new WebAssembly.Instance(new WebAssembly.Module(markerBytes)).exports;

/** No kernel branches on the values, so any will do. */
const data = {
  floats: (length) => Float32Array.from({ length }, (_, i) => ((i * 37) % 101) / 50 - 1.01),
  bytes: (length) => Uint8Array.from({ length }, (_, i) => i * 37),
};

const { entry, cases, answers } = JSON.parse(globalThis.Deno.args[0]);
const heard = {};
const { Instance } = WebAssembly;
WebAssembly.Instance = function (...args) {
  const exports = { ...new Instance(...args).exports };
  for (const [name, probe] of Object.entries(exports).filter(([each]) => each.startsWith('best'))) {
    const key = `${name} ${exports.isRelaxed()}`;
    exports[name] = () => answers?.[key] ?? (heard[key] = probe());
  }
  return { exports };
};

const { createKernels } = await import(entry);
for (const { simd, format, activations, m, rows, cols } of cases) {
  const nk = await createKernels({ simd });
  if (!answers) continue;
  const weights = weightsOf(format, rows, cols, data);
  const call = matmulCall(nk, weights, data.floats(m * cols), activations);
  mark();
  call();
  mark();
}
console.log(JSON.stringify(heard));
