// The roofs over every kernel: how fast one thread issues multiply-adds, and how fast it reads.
import { DotForm } from '../../generated/kernels.js';
import { type ProbeExports, PROBES } from '../../generated/probes.js';
import type { Simd } from '../../core/index.js';
import { timeCall } from './timing.js';

/** Each other form of dot product that the build has is there by its name, but not in runs of the first release. */
export interface Limits extends Partial<Record<'short' | 'byte16' | 'byte32', number>> {
  /** GOP/s of vector multiply-adds that never leave the registers. */
  float: number;
  /** Of the dot product of 16-bit lanes, which every build has. */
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

export async function startProbes(simd: Simd): Promise<{ [Name in keyof Limits]: Probe }> {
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
    ...(simd === 'relaxed'
      ? { byte16: dot(DotForm.byte16), byte32: dot(DotForm.byte32) }
      : { short: dot(DotForm.short) }),
    cache: read(CACHE_BYTES),
    memory: read(MEMORY_BYTES),
  };
}

/** The best of a few tries, as a limit is. */
export async function measureLimits(simd: Simd): Promise<Limits> {
  const rates = Object.entries(await startProbes(simd)).map(([name, { call, amount }]: [string, Probe]) => {
    const times = Array.from({ length: 5 }, () => timeCall(call, 20));
    return [name, amount / Math.min(...times) / 1e6];
  });
  return Object.fromEntries(rates) as Limits;
}
