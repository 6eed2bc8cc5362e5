// The roofs over every kernel: how fast one thread issues multiply-adds, and how fast it reads.
import { DotForm } from '../generated/kernels.js';
import { type ProbeExports, PROBES } from '../generated/probes.js';
import type { Simd } from '../index.js';
import { timeCall } from './timing.js';

export interface Limits {
  /** GOP/s of vector multiply-adds that never leave the registers. */
  float: number;
  /** Of the 16-bit dot product, which 8-bit weights and 'int8-row' take. */
  wideDot: number;
  /** Of the quickest dot product that this build has for codes of up to 4 bits. */
  narrowDot: number;
  /** GB/s of reading 128 kB again and again. */
  cache: number;
  /** GB/s of reading 256 MB. */
  memory: number;
}

export interface Probe {
  call: () => unknown;
  /** Operations or bytes in one call. */
  amount: number;
}

const PAGE = 65536;
const CACHE_BYTES = 2 ** 17;
const MEMORY_BYTES = 2 ** 28;
const TURNS = 2000;
const VECTORS = 48 * TURNS;
const ZEROS_AT = 1024;

export async function startProbes(simd: Simd): Promise<Record<keyof Limits, Probe>> {
  const pages = 1 + MEMORY_BYTES / PAGE;
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  // Pages that were never written all share one line of the cache.
  new Uint8Array(memory.buffer).fill(1, PAGE);
  const { instance } = await WebAssembly.instantiate(new Uint8Array(PROBES[simd]), { env: { memory } });
  const probes = instance.exports as unknown as ProbeExports;
  const dot = (form: number) => ({
    call: () => probes.issueDot(form, TURNS, ZEROS_AT),
    amount: VECTORS * (form < DotForm.byte16 ? 16 : 32),
  });
  const read = (bytes: number) => ({ call: () => probes.stream(PAGE, bytes), amount: bytes });
  return {
    float: { call: () => probes.issueFloat(TURNS, ZEROS_AT), amount: VECTORS * 8 },
    wideDot: dot(DotForm.wide),
    narrowDot: dot(probes.bestDotForm()),
    cache: read(CACHE_BYTES),
    memory: read(MEMORY_BYTES),
  };
}

/** The best of a few tries, as a limit is. */
export async function measureLimits(simd: Simd): Promise<Limits> {
  const rates = Object.entries(await startProbes(simd)).map(([name, { call, amount }]) => {
    const times = Array.from({ length: 5 }, () => timeCall(call, 20));
    return [name, amount / Math.min(...times) / 1e6];
  });
  return Object.fromEntries(rates) as Limits;
}
