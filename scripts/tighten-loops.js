// Two rewrites of the optimized module's text, for work that V8 would otherwise repeat in every turn of a loop. Without them
// the kernels are right but slower, which no test would notice. So the build stops when Binaryen's text no longer matches.
import binaryen from 'assemblyscript/binaryen';
import { guardSwizzles } from './guard-swizzles.js';
import { numberLocals } from './number-locals.js';
import { parseModule } from './wasm-text.js';

const count = (text, pattern) => text.match(pattern)?.length ?? 0;
const mismatch = (problem) => new Error(`scripts/tighten-loops.js no longer matches Binaryen's text: ${problem}`);

/** Binaryen folds constant offsets into plain loads only, so the source says splat(load) and this joins the two. */
export function joinSplatLoads(text) {
  const joined = text.replace(/\(i32x4\.splat\s+\(i32\.load(?=\s)/g, '(block (result v128) (v128.load32_splat');
  if (joined === text) throw mismatch('it found no splat of a load');
  if (/i32x4\.splat\W+i32\.load\b/.test(joined)) throw mismatch('a splat of a load is left');
  return joined;
}

function hoistFromFunction(func) {
  const loop = func.indexOf('(loop');
  if (loop < 0) return func;
  const names = new Map();
  const loops = func.slice(loop).replace(/\(v128\.const i32x4(?!( 0x0{8}){4})[^)]+\)/g, (constant) => {
    if (!names.has(constant)) names.set(constant, `$constant${names.size}`);
    return `(local.get ${names.get(constant)})`;
  });
  if (/v128\.const(?! i32x4( 0x0{8}){4})/.test(loops)) throw mismatch('a vector constant is left in a loop');
  if ([...names.keys()].some((constant) => !/[1-9a-f]/.test(constant.replace('(v128.const i32x4', '')))) {
    throw mismatch('it took zero for another constant');
  }
  const declarations = [...names.values()].map((name) => `(local ${name} v128)`);
  const assignments = [...names].map(([constant, name]) => `(local.set ${name} ${constant})`);
  const [header] = /^.*\n(?: {2}\(local .*\n)*/.exec(func);
  return [header, ...declarations, ...assignments, func.slice(header.length, loop), loops].join('');
}

/** V8 builds a vector constant where it stands, in three or four instructions. Zero takes one, and stays. */
export function hoistConstants(text) {
  const [preamble, ...functions] = text.split(/^(?= \(func )/m);
  if (functions.length !== count(text, /^\s*\(func\b/gm)) throw mismatch('it cannot tell the functions apart');
  const hoisted = [preamble, ...functions.map(hoistFromFunction)].join('');
  if (hoisted === text) throw mismatch('it found no vector constant in a loop');
  return hoisted;
}

/** Returns the binary twice: as it ships, and with the names of its functions. */
export function tightenLoops(bytes) {
  const text = hoistConstants(numberLocals(joinSplatLoads(binaryen.readBinary(bytes).emitText())));
  const module = parseModule(guardSwizzles(text));
  const [plain, named] = [false, true].map((withNames) => {
    binaryen.setDebugInfo(withNames);
    return Buffer.from(module.emitBinary());
  });
  return { plain, named };
}
