// Chooses one of the two SIMD builds, and compiles it.
import type { KernelExports } from '../../generated/kernels.js';
import { binaryOf } from './binaries.js';
import { isV8, isV8Before } from './engine.js';
import { isPassOn } from './wide-vectors.js';

export type Simd = 'simd128' | 'relaxed';

/** A module whose one function returns i32x4.relaxed_trunc_f32x4_s of its argument. */
const RELAXED_PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 9, 1, 7, 0, 32, 0, 253, 129, 2, 11,
];

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

function explainRefusal(cause: unknown): never {
  throw new Error(
    `the kernels did not compile (${messageOf(cause)}). They need WebAssembly SIMD, 'wasm-unsafe-eval' in a ` +
      "Content-Security-Policy's script-src, and the option `module` where a platform forbids compiling at run time",
    { cause },
  );
}

/** A custom section with no name and no contents. */
const EMPTY_SECTION = [0, 1, 0];

const compiled = new Map<string, Promise<WebAssembly.Module>>();

export function compile(simd: Simd, shared: boolean): Promise<WebAssembly.Module> {
  const key = `${simd} ${shared} ${isPassOn()}`;
  let module = compiled.get(key);
  if (!module) {
    let bytes = binaryOf(simd, shared);
    // Modules with the same bytes share their machine code, which may date from before the pass was on.
    if (isPassOn()) {
      const plain = bytes;
      bytes = new Uint8Array(plain.length + EMPTY_SECTION.length);
      bytes.set(plain);
      bytes.set(EMPTY_SECTION, plain.length);
    }
    compiled.set(key, (module = WebAssembly.compile(bytes).catch(explainRefusal)));
  }
  return module;
}

/**
 * Without AVX, V8's baseline tier overwrites an operand of the 16-bit relaxed dot product, depending on the registers that it
 * chose. So a probe of that instruction would prove nothing.
 */
export const givesWrongSums = (kernels: KernelExports): boolean => kernels.mayLackAvx() !== 0 && isV8();
export const WRONG_SUMS = 'V8 gets relaxed SIMD wrong on x86 without AVX, and this CPU may be one';

/** `start` makes an instance of a build, to probe the CPU with. */
export async function chooseBuild(simd: Simd | 'auto', start: (simd: Simd) => Promise<KernelExports>, notes: string[]) {
  if (simd === 'simd128') return simd;
  let obstacle;
  if (!WebAssembly.validate(new Uint8Array(RELAXED_PROBE))) obstacle = 'this engine has no relaxed SIMD';
  else if (isV8Before(11.4)) obstacle = "this engine's experimental relaxed SIMD gives wrong sums";
  else if (givesWrongSums(await start('relaxed'))) obstacle = WRONG_SUMS;
  else return 'relaxed';
  if (simd === 'relaxed') throw new RangeError(`simd must be 'simd128' or 'auto', got 'relaxed': ${obstacle}`);
  notes.push(`using simd128: ${obstacle}`);
  return 'simd128';
}
