// Two rewrites of the optimized module, for work that V8 would otherwise repeat in every turn of a loop.
import binaryen from 'binaryen';

const { SIMD128, RelaxedSIMD, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SignExt } = binaryen.Features;

/** Binaryen folds constant offsets into plain loads only, so the source says splat(load) and this joins the two. */
const joinSplatLoads = (text) =>
  text.replace(/\(i32x4\.splat\s+\(i32\.load(?=\s)/g, '(block (result v128) (v128.load32_splat');

/** V8 builds a vector constant where it stands, in three or four instructions. Zero takes one. */
function hoistConstants(func) {
  const loop = func.indexOf('(loop');
  if (loop < 0) return func;
  const names = new Map();
  const loops = func.slice(loop).replace(/\(v128\.const i32x4(?!( 0x0{8}){4})[^)]+\)/g, (constant) => {
    if (!names.has(constant)) names.set(constant, `$constant${names.size}`);
    return `(local.get ${names.get(constant)})`;
  });
  const declarations = [...names.values()].map((name) => `(local ${name} v128)`);
  const assignments = [...names].map(([constant, name]) => `(local.set ${name} ${constant})`);
  const [header] = /^.*\n(?: {2}\(local .*\n)*/.exec(func);
  return [header, ...declarations, ...assignments, func.slice(header.length, loop), loops].join('');
}

export function tightenLoops(bytes) {
  const text = binaryen.readBinary(bytes).emitText();
  const module = binaryen.parseText(
    joinSplatLoads(text)
      .split(/^(?= \(func )/m)
      .map(hoistConstants)
      .join(''),
  );
  module.setFeatures(SIMD128 | RelaxedSIMD | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SignExt);
  if (!module.validate()) throw new Error('tightening the loops broke the module');
  return module.emitBinary();
}
