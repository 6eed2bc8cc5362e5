// V8 has an experimental pass that joins pairs of 128-bit operations into AVX2 instructions. It is a flag of the whole process.

const PASS = 'experimental-wasm-revectorize';
/**
 * The V8 of Node 24 and of Node 26, which test/engines holds to the bits that they give without the pass. That of Node 22
 * and that of Deno 2.9 have a pass of the same name, which widens none of the kernels.
 */
const TESTED_V8 = /^(13\.6|14\.6)\..*-node\./;

let wasTurnedOn = false;

/** The last word of the command line on a flag of V8's, in any spelling that V8 takes. */
function commandLineFlag(name: string): boolean | undefined {
  const spelling = new RegExp(`^--?(no-?)?${name}$`);
  const matches = process.execArgv.flatMap((word) => [spelling.exec(word.replaceAll('_', '-'))].filter(Boolean));
  return matches.length > 0 ? !matches.at(-1)![1] : undefined;
}

/** Why the pass cannot be relied on, whatever its flag says. */
function whyNoPass(): string | undefined {
  const { versions, config } = globalThis.process ?? {};
  if (!versions?.node || versions.deno || versions.bun) return 'only Node lets a program turn on the 256-bit pass';
  if (!(config?.variables as Record<string, unknown> | undefined)?.v8_enable_wasm_simd256_revec)
    return 'this build of Node has no 256-bit pass, which is for x86-64';
  if (!TESTED_V8.test(versions.v8))
    return `the 256-bit pass is tested on Node 24 and 26, and this is ${versions.node} with V8 ${versions.v8}`;
  if (commandLineFlag('enable-avx2') === false) return 'Node was told not to use AVX2';
}

/** Whether the pass is known to be on. A browser does not tell. */
export const isPassOn = (): boolean => wasTurnedOn || (!whyNoPass() && commandLineFlag(PASS) === true);

/** Returns why it could not. The pass then widens whatever is optimized from now on, on every thread. */
export function turnPassOn(): string | undefined {
  if (isPassOn()) return;
  const obstacle = whyNoPass();
  if (obstacle) return obstacle;
  if (commandLineFlag(PASS) === false) return `Node was started with --no-${PASS}`;
  process.getBuiltinModule('node:v8').setFlagsFromString(`--${PASS}`);
  wasTurnedOn = true;
}
