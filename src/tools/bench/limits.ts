// The roofs over every kernel: how fast one thread issues multiply-adds, and how fast it reads.
import { DotForm } from '../../generated/kernels.js';
import { type ProbeExports, PROBES } from '../../generated/probes.js';
import type { Kernels, Simd } from '../../core/index.js';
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

type Vectors = Kernels['info']['forms']['vectors'];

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
const UNION_AT = 2048;

/** Joined pairs would be twice as fast as single vectors, and unjoined ones are slower, as they do not fit the registers. */
const LEAST_WIDE_GAIN = 1.3;

const bestRate = ({ call, amount }: Probe): number =>
  amount / Math.min(...Array.from({ length: 5 }, () => timeCall(call, 20))) / 1e6;

/** `vectors` is the width that the probes were timed to run at. Nothing else tells that in a browser. */
export async function startProbes(
  simd: Simd,
): Promise<{ probes: { [Name in keyof Limits]: Probe }; vectors: Vectors }> {
  const pages = 1 + MEMORY_BYTES / PAGE;
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  // Pages that were never written all share one line of the cache.
  new Uint8Array(memory.buffer).fill(1, PAGE);
  const { instance } = await WebAssembly.instantiate(new Uint8Array(PROBES[simd]), { env: { memory } });
  const loops = instance.exports as unknown as ProbeExports;
  const float = (isPaired: boolean) => ({
    call: () => loops.issueFloat(+isPaired, TURNS, ZEROS_AT),
    amount: VECTORS * 8,
  });
  const isX86 = loops.bestTileRows() === 2;
  const isWide = isX86 && bestRate(float(true)) > LEAST_WIDE_GAIN * bestRate(float(false));
  const dot = (form: number) => ({
    call: () => loops.issueDot(form, +isWide, TURNS, ZEROS_AT),
    amount: VECTORS * (form < DotForm.byte16 ? 16 : 32),
  });
  const read = (bytes: number) => ({ call: () => loops.stream(PAGE, bytes, UNION_AT), amount: bytes });
  const probes = {
    float: float(isWide),
    wideDot: dot(DotForm.wide),
    narrowDot: dot(loops.bestDotForm()),
    ...(simd === 'relaxed'
      ? { byte16: dot(DotForm.byte16), byte32: dot(DotForm.byte32) }
      : { short: dot(DotForm.short) }),
    cache: read(CACHE_BYTES),
    memory: read(MEMORY_BYTES),
  };
  return { probes, vectors: isWide ? '256-bit' : '128-bit' };
}

/** The best of a few tries, as a limit is. */
export async function measureLimits(simd: Simd): Promise<{ limits: Limits; vectors: Vectors }> {
  const { probes, vectors } = await startProbes(simd);
  const rates = Object.entries(probes).map(([name, probe]: [string, Probe]) => [name, bestRate(probe)]);
  return { limits: Object.fromEntries(rates) as Limits, vectors };
}
