// Some stored rows do not name the GGUF type that was timed, which follows from what they do name.
import { roundUp } from '../../common/multiples.js';
import { ggmlBlock } from '../../core/index.js';
import type { BenchRow } from './report.js';

const TIMED_TYPES = { int2: 'Q2_K', int4: 'Q4_0', int8: 'Q8_0', dense: 'Q8_0' } as const;

export function withTrueShape(row: BenchRow): BenchRow {
  const [, n, k, named = 'int4'] = /^N=(\d+) K=(\d+)(?: (int[248]|dense)(?:\/\d+)?)?$/.exec(row.shape) ?? [];
  if (!n || !['quantizeGgml', 'importGgml'].includes(row.op)) return row;
  const type = TIMED_TYPES[named as keyof typeof TIMED_TYPES];
  return { ...row, shape: `N=${n} K=${roundUp(Number(k), ggmlBlock(type)!.values)} ${type}` };
}
