// Which integer dot product a case's inner loop issues, by asking the code that chooses it.
import { DotForm, HighCodes } from '../../generated/kernels.js';
import type { Kernels } from '../../core/index.js';
import { planOf } from '../../core/ops/matmul/plan.js';
import { layoutOf } from '../../core/weights/formats.js';
import type { BenchSize } from './workloads.js';

export type DotFormName = keyof typeof DotForm;

/** Undefined where it multiplies floats. */
export function dotFormOf(size: BenchSize, { simd, forms }: Kernels['info']): DotFormName | undefined {
  const { m, n, k: cols, bits, blockSize, type, activations } = size;
  if (activations === 'f32' || type === 'F16' || type === 'BF16') return undefined;
  const layout = layoutOf(n, type ? { cols, ggmlType: type } : { cols, bits, blockSize });
  const { form } = planOf(
    { m, layout, activations, dialect: 'executorch', bias: false },
    {
      isRelaxed: simd === 'relaxed',
      dot: DotForm[forms.dot],
      highCodes: HighCodes[forms.highCodes],
      tileRows: parseInt(forms.tile),
      floatTileRows: parseInt(forms.tile),
      vectorBits: forms.vectors === '256-bit' ? 256 : 128,
    },
  );
  return (Object.keys(DotForm) as DotFormName[]).find((name) => DotForm[name] === form);
}
