// The three counts of each matmul, and their totals.
import { onnxRuntimeEstimate, type NominalEstimate } from '../audit/onnxruntime-estimate.js';
import type { Activations, Kernels, RouteWork, Shapes } from '../../core/index.js';
import type { Matmul, ModelMatmuls } from './matmuls.js';
import { isUnknown, unknown, type Unknown } from './unknown.js';

export interface Counts {
  m: number;
  logical: (RouteWork['logical'] & { total: number }) | Unknown;
  nibblekit: (Pick<RouteWork, 'flops' | 'intOps' | 'bytes'> & { route?: string }) | Unknown;
  onnxRuntime: (Omit<NominalEstimate, 'route'> & Partial<NominalEstimate>) | Unknown;
}

export interface EstimateRow extends Counts {
  name: string;
  /** Absent where the node does not give them. */
  n?: number;
  k?: number;
  weights: string;
  activations: Activations;
}

export interface EstimateReport {
  format: 'nibblekit-estimate';
  version: 1;
  simd: string;
  rows: EstimateRow[];
  /** One for each M. */
  totals: Counts[];
  notCounted: string;
}

export const KINDS = ['logical', 'nibblekit', 'onnxRuntime'] as const;

const isSize = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;
const areExact = (counts: object): boolean =>
  Object.values(counts).every((value) =>
    typeof value === 'object' ? areExact(value as object) : !(value > Number.MAX_SAFE_INTEGER),
  );
const exactly = <T extends object>(counts: T): T | Unknown =>
  areExact(counts) ? counts : unknown('overflow', 'a count passes 2^53');

function logicalWork({ rows, cols, bias: hasBias }: Matmul, m: number): Counts['logical'] {
  if (!isSize(rows) || !isSize(cols)) return unknown('unknown_shape', 'the node gives no valid N and K');
  const [core, bias] = [2 * m * rows * cols, hasBias ? m * rows : 0];
  return exactly({ core, bias, total: core + bias });
}

function ourWork(nk: Kernels, query: Shapes['matmul']): Counts['nibblekit'] {
  try {
    const { route, flops, intOps, bytes } = nk.estimate('matmul', query);
    return exactly({ route, flops, intOps, bytes });
  } catch (error) {
    return unknown('unsupported_route', (error as Error).message);
  }
}

/** The ggml types that hold nothing but MatMulNBits' codes and scales. */
const AS_MATMUL_NBITS: Partial<Record<string, Pick<Shapes['matmul'], 'bits' | 'blockSize'>>> = {
  Q4_0: { bits: 4, blockSize: 32 },
  Q8_0: { bits: 8, blockSize: 32 },
};

function onnxRuntimeWork({ node, format }: Matmul, query: Shapes['matmul']): Counts['onnxRuntime'] {
  const { bits, blockSize = 32, activations } = query;
  if (bits === 2 && activations === 'int8-block' && blockSize >= 32 && blockSize <= 128) {
    return unknown(
      'unsupported_route',
      "at 2 bits, accuracy level 4 takes a route that depends on ONNX Runtime's version and the CPU",
    );
  }
  const blocks = node ? {} : AS_MATMUL_NBITS[format];
  if (!blocks) return unknown('unsupported_operator', `MatMulNBits cannot hold ${format} weights`);
  const estimate = onnxRuntimeEstimate({ ...query, ggmlType: undefined, ...blocks }, node?.constantWeights);
  return estimate
    ? exactly(estimate)
    : unknown('unsupported_operator', `MatMulNBits cannot express ${format} with ${activations} activations`);
}

function rowOf(nk: Kernels, matmul: Matmul, m: number, chosen?: Activations): EstimateRow {
  const { name, rows, cols, format, shape, bias, node } = matmul;
  const takesOnlyFloats = node ? node.groupIndex : matmul.activations === 'f32';
  const activations = (!takesOnlyFloats && chosen) || matmul.activations;
  const counted = <T>(count: (query: Shapes['matmul']) => T) =>
    isUnknown(shape) ? shape : count({ ...shape, m, bias, activations });
  return {
    ...{
      name,
      m,
      n: isSize(rows) ? rows : undefined,
      k: isSize(cols) ? cols : undefined,
      weights: format,
      activations,
    },
    logical: logicalWork(matmul, m),
    nibblekit: counted((query) => ourWork(nk, query)),
    onnxRuntime: counted((query) => onnxRuntimeWork(matmul, query)),
  };
}

/** Adds numbers field by field, and leaves out the names of routes. */
function sumOf(parts: object[]): object {
  const fields = Object.entries(parts[0]).filter(([, value]) => typeof value !== 'string');
  return Object.fromEntries(
    fields.map(([key, first]) => {
      const values = parts.map((part) => (part as Record<string, unknown>)[key]);
      return [
        key,
        typeof first === 'number' ? (values as number[]).reduce((a, b) => a + b) : sumOf(values as object[]),
      ];
    }),
  );
}

function totalOf(rows: EstimateRow[], unknownTotal?: Unknown): Counts {
  const totals = KINDS.map((kind) => {
    const parts = rows.map((row) => row[kind]);
    const lacking = parts.filter(isUnknown).length;
    if (lacking > 0) return [kind, unknown('partial', `${lacking} of the ${parts.length} counts are unknown`)];
    return [kind, unknownTotal ?? exactly(sumOf(parts))];
  });
  return { m: rows[0].m, ...Object.fromEntries(totals) } as Counts;
}

export function estimateReport(
  nk: Kernels,
  model: ModelMatmuls,
  sizes: number[],
  activations?: Activations,
): EstimateReport {
  const passes = [...new Set(sizes)].map((m) => model.matmuls.map((matmul) => rowOf(nk, matmul, m, activations)));
  return {
    format: 'nibblekit-estimate',
    version: 1,
    simd: nk.info.simd,
    rows: passes.flat(),
    totals: passes.map((rows) => totalOf(rows, model.unknownTotal)),
    notCounted: model.notCounted,
  };
}
