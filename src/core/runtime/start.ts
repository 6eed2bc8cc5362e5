// Chooses the build, makes the memory and starts the threads.
import { checkChoice, checkInteger, checkOptions, wrongType } from '../../common/arguments.js';
import { BINARIES } from '../../generated/embedded.js';
import { textToBytes } from './byte-text.js';
import { collectAbandoned } from './collect.js';
import { chooseForms, type FormNames, nameForms } from './forms.js';
import { Heap, MAX_MEMORY_BYTES } from './heap.js';
import { countCores, Pool } from './pool.js';
import { Runtime } from './runtime.js';
import { createStore, instantiate, PAGE } from './store.js';

export type Simd = 'simd128' | 'relaxed';

export interface KernelOptions {
  /** 'auto', the default, takes 'relaxed' where the engine has it. 'simd128' gives the same bits on every engine. */
  simd?: Simd | 'auto';
  /** Counts the caller. The default is 1; 'auto' is one for each core, up to 8. */
  threads?: number | 'auto';
  /** The default is 4 GiB, or what the engine grants. */
  maxMemoryBytes?: number;
  /** A compiled nibblekit/simd128.wasm or nibblekit/relaxed.wasm, for platforms that forbid compiling bytes. */
  module?: WebAssembly.Module;
}

export interface KernelInfo {
  readonly simd: Simd;
  readonly threads: number;
  /** The forms of the kernels that were chosen for this device. They change no bit of a result. */
  readonly forms: FormNames;
  /** Why each fallback was taken. */
  readonly notes: string[];
}

const MAX_THREADS = 256;
/** Beyond this many, memory bandwidth and slower cores take back what threads give. */
const MAX_AUTO_THREADS = 8;

/** A module whose one function returns i32x4.relaxed_trunc_f32x4_s of its argument. */
const RELAXED_PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 9, 1, 7, 0, 32, 0, 253, 129, 2, 11,
];

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

function explainRefusal(cause: unknown): never {
  throw new Error(
    `the kernels did not compile (${messageOf(cause)}). They need WebAssembly SIMD, 'wasm-unsafe-eval' in a ` +
      "Content-Security-Policy's script-src, and the option `module` where a platform forbids compiling at run time",
    { cause },
  );
}

const compiled = new Map<string, Promise<WebAssembly.Module>>();

function compile(simd: Simd, shared: boolean): Promise<WebAssembly.Module> {
  const key = `${simd} ${shared}`;
  let module = compiled.get(key);
  if (!module) {
    const { text, sharedFlagAt } = BINARIES[simd];
    const bytes = textToBytes(text);
    if (shared) bytes[sharedFlagAt] |= 2;
    compiled.set(key, (module = WebAssembly.compile(bytes).catch(explainRefusal)));
  }
  return module;
}

function chooseBuild(simd: Simd | 'auto', notes: string[]): Simd {
  if (simd === 'simd128') return simd;
  if (WebAssembly.validate(new Uint8Array(RELAXED_PROBE))) return 'relaxed';
  if (simd === 'relaxed')
    throw new RangeError("simd must be 'simd128' or 'auto' on an engine without relaxed SIMD, got 'relaxed'");
  notes.push('using simd128: this engine has no relaxed SIMD');
  return 'simd128';
}

function whyNoThreads(precompiled: boolean): string | undefined {
  if (precompiled) return 'a precompiled module has no shared memory';
  if (typeof SharedArrayBuffer === 'function') return undefined;
  return 'there is no SharedArrayBuffer; a page needs the Cross-Origin-Opener-Policy and Cross-Origin-Embedder-Policy headers';
}

export async function startRuntime(options: KernelOptions): Promise<{ runtime: Runtime; info: KernelInfo }> {
  const {
    simd = 'auto',
    threads = 1,
    maxMemoryBytes = MAX_MEMORY_BYTES,
    module: precompiled,
  } = checkOptions(options, ['simd', 'threads', 'maxMemoryBytes', 'module']);
  checkChoice('simd', simd, ['auto', 'simd128', 'relaxed']);
  checkInteger('maxMemoryBytes', maxMemoryBytes, PAGE, MAX_MEMORY_BYTES);
  if (precompiled !== undefined && !(precompiled instanceof WebAssembly.Module)) {
    throw wrongType('module', 'a WebAssembly.Module', precompiled);
  }
  const info = {
    simd: 'simd128' as Simd,
    threads:
      threads === 'auto' ? Math.min(countCores(), MAX_AUTO_THREADS) : checkInteger('threads', threads, 1, MAX_THREADS),
    notes: [] as string[],
  };
  const useOneThread = (reason: string) => {
    info.threads = 1;
    info.notes.push(`using one thread: ${reason}`);
  };

  let store;
  if (info.threads > 1) {
    const obstacle = whyNoThreads(precompiled !== undefined);
    try {
      if (obstacle) useOneThread(obstacle);
      else store = createStore(maxMemoryBytes, true, info.notes);
    } catch (error) {
      useOneThread(`the engine refused a shared memory (${messageOf(error)})`);
    }
  }
  const { memory, maxBytes } = store ?? createStore(maxMemoryBytes, false, info.notes);
  const module = precompiled ?? (await compile(chooseBuild(simd, info.notes), store !== undefined));
  const kernels = instantiate(module, memory);
  if (typeof kernels.isRelaxed !== 'function')
    throw new TypeError("module must be one of nibblekit's .wasm files of this version, got another");
  const forms = chooseForms(kernels);
  if (forms.isRelaxed) info.simd = 'relaxed';
  if (simd !== 'auto' && simd !== info.simd)
    throw new RangeError(`simd must be '${info.simd}' to match module, got '${simd}'`);

  let pool = info.threads > 1 ? new Pool(kernels, info.threads) : undefined;
  await pool?.start(module, memory).catch((error) => {
    pool = undefined;
    useOneThread(`a worker did not start (${messageOf(error)})`);
  });
  collectAbandoned();
  const fallback = {
    useOneThread,
    startAfresh() {
      const fresh = createStore(maxBytes, true, info.notes);
      return { ...fresh, kernels: instantiate(module, fresh.memory) };
    },
  };
  const runtime = new Runtime(kernels, forms, new Heap(memory, maxBytes), pool, fallback);
  return { runtime, info: Object.assign(info, { forms: nameForms(forms) }) };
}
