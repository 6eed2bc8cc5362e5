// Makes the memory and the instance, and starts the threads.
import { checkBoolean, checkChoice, checkInteger, checkOptions, wrongType } from '../../common/arguments.js';
import { chooseBuild, compile, givesWrongSums, messageOf, type Simd, WRONG_SUMS } from './builds.js';
import { collectAbandoned } from './collect.js';
import { chooseForms, type FormNames, nameForms } from './forms.js';
import { Heap, MAX_MEMORY_BYTES } from './heap.js';
import { countCores } from './pool.js';
import { Runtime } from './runtime.js';
import { createStore, instantiate, PAGE } from './store.js';
import { isPassOn, turnPassOn } from './wide-vectors.js';

export type { Simd };

export interface KernelOptions {
  /** 'auto', the default, takes 'relaxed' where the engine has it. 'simd128' gives the same bits on every engine. */
  simd?: Simd | 'auto';
  /** Counts the caller. The default is 1; 'auto' is one for each core, up to 8. */
  threads?: number | 'auto';
  /** The default is 4 GiB, or what the engine grants. */
  maxMemoryBytes?: number;
  /** A compiled nibblekit/simd128.wasm or nibblekit/relaxed.wasm, for platforms that forbid compiling bytes. */
  module?: WebAssembly.Module;
  /**
   * Turns on V8's 256-bit pass, for the whole process and for good. It needs Node 24 or 26 on a CPU with AVX2, and elsewhere
   * leaves a note. It changes no bit of a result.
   */
  wideVectors?: boolean;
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

/** Modules that ran before the 256-bit pass was on. V8 never optimizes a function twice. */
const ranNarrow = new WeakSet<WebAssembly.Module>();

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
    wideVectors = false,
  } = checkOptions(options, ['simd', 'threads', 'maxMemoryBytes', 'module', 'wideVectors']);
  checkBoolean('wideVectors', wideVectors);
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
  let whyNarrow = wideVectors ? turnPassOn() : undefined;
  const passIsOn = isPassOn();
  const shared = store !== undefined;
  const probe = async (build: Simd) => instantiate(await compile(build, shared), memory);
  const module = precompiled ?? (await compile(await chooseBuild(simd, probe, info.notes), shared));
  const kernels = instantiate(module, memory);
  if (typeof kernels.mayLackAvx !== 'function')
    throw new TypeError("module must be one of nibblekit's .wasm files of this version, got another");
  if (givesWrongSums(kernels)) throw new RangeError(`module must be simd128.wasm, got relaxed.wasm: ${WRONG_SUMS}`);
  if (!passIsOn) ranNarrow.add(module);
  else if (ranNarrow.has(module)) whyNarrow = 'module ran before the 256-bit pass was on';
  else if ((await probe('relaxed')).mayLackAvx()) whyNarrow = 'this CPU has no AVX2';
  if (whyNarrow && wideVectors) info.notes.push(`using 128-bit vectors: ${whyNarrow}`);
  const forms = chooseForms(kernels, passIsOn && !whyNarrow ? 256 : 128);
  if (forms.isRelaxed) info.simd = 'relaxed';
  if (simd !== 'auto' && simd !== info.simd)
    throw new RangeError(`simd must be '${info.simd}' to match module, got '${simd}'`);

  collectAbandoned();
  const fallback = {
    useOneThread,
    startAfresh() {
      const fresh = createStore(maxBytes, true, info.notes);
      return { ...fresh, kernels: instantiate(module, fresh.memory) };
    },
  };
  const runtime = new Runtime(kernels, forms, new Heap(memory, maxBytes), fallback);
  if (info.threads > 1) {
    await runtime
      .startWorkers(module, memory, info.threads)
      .catch((error) => useOneThread(`a worker did not start (${messageOf(error)})`));
  }
  return { runtime, info: Object.assign(info, { forms: nameForms(forms) }) };
}
