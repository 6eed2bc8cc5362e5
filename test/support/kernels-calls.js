// Runs a call, { op, args, options }, given as plain data. It needs no test runner, so other engines can run it too.
import { contentsOf, withHandles } from '../../src/tools/bench/sample-call.ts';

export const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** FNV-1a over the bytes of typed arrays. Engines and compilers may differ in a NaN's payload, so that is left out. */
export function hashOf(arrays, hash = 0x811c9dc5) {
  for (const array of arrays) {
    const plain = array instanceof Float32Array ? array.map((value) => (Number.isNaN(value) ? -1 : value)) : array;
    const bytes = bytesOf(plain);
    for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193);
  }
  return hash;
}

/** A copy of nested plain data with each typed array replaced. */
export function mapArrays(value, replace, key) {
  if (ArrayBuffer.isView(value)) return replace(value, key);
  if (Array.isArray(value)) return value.map((item) => mapArrays(item, replace));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapArrays(item, replace, name)]));
}

export function arraysIn(value) {
  const arrays = [];
  mapArrays(value, (array) => arrays.push(array));
  return arrays;
}

/** A copy of a result outside wasm memory. */
export function readBack(result) {
  if (ArrayBuffer.isView(result)) return result.slice();
  if (result?.subarray) return result.data.slice();
  if (result?.constructor !== Object) return result;
  return Object.fromEntries(Object.entries(result).map(([name, part]) => [name, readBack(part)]));
}

/** Makes the call and frees what it made. `beforeCall` runs once the weights are packed. `make` may make it in its own way. */
export function run(nk, { op, shape = {}, args = [], options }, beforeCall, make = (call) => call()) {
  const handles = [];
  try {
    const given = withHandles(nk, { op, shape, args: [...args, options] }, (handle) => (handles.push(handle), handle));
    beforeCall?.();
    return readBack(
      contentsOf(
        nk,
        op,
        make(() => nk[op](...given)),
      ),
    );
  } finally {
    for (const handle of handles) handle.dispose();
  }
}

/** On copies of the arrays, outside wasm memory. */
export const runPlain = (nk, call, beforeCall) =>
  run(
    nk,
    mapArrays(call, (array) => array.slice()),
    beforeCall,
  );
