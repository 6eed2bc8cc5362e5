// A kernel that the pass stops widening is still right, and half as fast. Only its machine code shows that.
import { resolve } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { compiledFolder, TARGETS } from '../../scripts/targets.js';
import { node, PASS, runIn, WIDE_NODES, WITHOUT_VNNI } from './engines.js';
import { HOT_KERNELS } from './hot-kernels.js';
import { functionsIn } from './machine-code.js';

const PRINT_ALL = ['--no-liftoff', '--no-wasm-lazy-compilation', '--single-threaded', '--print-wasm-code'];

function compile(_, path) {
  const bytes = process.getBuiltinModule('node:fs').readFileSync(path);
  return WebAssembly.Module.exports(new WebAssembly.Module(bytes)).length;
}

// Every form is compiled, whichever this CPU would choose. Only the relaxed build has a use for VNNI.
const RUNS = WIDE_NODES.flatMap((version) => [
  ...TARGETS.map((build) => [`${build} in Node ${version}`, build, version, []]),
  [`relaxed in Node ${version} without AVX-VNNI`, 'relaxed', version, WITHOUT_VNNI],
]);

describe.each(RUNS)('%s', (_, build, version, flags) => {
  let functions;
  beforeAll(async () => {
    const command = node(version, PASS, ...PRINT_ALL, ...flags);
    functions = functionsIn((await runIn(command, compile, resolve(compiledFolder(build), 'named.wasm'))).printed);
  });

  test.each(HOT_KERNELS.filter(({ builds = TARGETS }) => builds.includes(build)))(
    '$name is widened',
    ({ name, share = 0.8 }) => {
      const matching = functions.filter((func) => name.test(func.name));
      expect(matching).not.toEqual([]);
      expect(matching.filter(({ wide, narrow }) => !(wide / (wide + narrow) >= share))).toEqual([]);
    },
  );
});
