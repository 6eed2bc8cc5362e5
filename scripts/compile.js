// Runs the AssemblyScript compiler with the project's transforms.
import asc from 'assemblyscript/asc';
import './constant-arguments.js';
import KernelTransform from './kernel-transform.js';

const TRANSFORMS = [KernelTransform];

/**
 * Returns the optimized binary with the names of its functions, and what `describe` makes of the compiler's program. That
 * runs before the optimizer, which removes the constants.
 */
export async function compile(entry, target, describe, api = {}) {
  let bytes, program, description;
  const observer = {
    afterInitialize: (initialized) => void (program = initialized),
    afterCompile: () => void (description = describe?.(program)),
  };
  const { error, stderr } = await asc.main([entry, '--target', target, '--debug', '--outFile', 'module.wasm'], {
    transforms: [...TRANSFORMS, observer],
    writeFile: (_, contents) => void (bytes = contents),
    ...api,
  });
  if (error) throw new Error(`${error.message}\n${stderr}`);
  process.stderr.write(stderr.toString());
  return { bytes, description };
}
