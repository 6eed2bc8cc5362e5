// Gives `runKernel` of assembly/commands.ts its body: a jump to the kernel of that number. So a kernel is listed only once,
// as an export, and needs no table of functions, which AssemblyScript would keep in a data segment.
import binaryen from 'assemblyscript/binaryen';

const PARAMETERS = 5;

/** `kernels` are the names of exports, in the order of their numbers. */
export function linkKernels(bytes, kernels) {
  const module = binaryen.readBinary(bytes);
  const functions = Array.from({ length: module.getNumFunctions() }, (_, i) => module.getFunctionByIndex(i));
  const { name, params } = functions.map(binaryen.getFunctionInfo).find(({ base }) => base === 'runKernel');
  const local = (index) => module.local.get(index, binaryen.i32);

  let body = module.switch(kernels, kernels.at(-1), local(0));
  for (const kernel of kernels) {
    const rest = Array.from({ length: PARAMETERS - 1 }, (_, i) => local(i + 1));
    const call = module.call(binaryen.getExportInfo(module.getExport(kernel)).value, rest, binaryen.none);
    body = module.block(null, [module.block(kernel, [body], binaryen.none), call, module.return()], binaryen.none);
  }
  module.removeFunction(name);
  module.addFunction(name, params, binaryen.none, [], body);
  binaryen.setDebugInfo(true);
  return module.emitBinary();
}
