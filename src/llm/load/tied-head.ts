import type { Kernels, PackedMatrix } from '../../core/index.js';
import type { ModelConfig } from '../config.js';
import type { Resources } from '../resources.js';
import { isMatrix, slabsOf, type Weight } from '../weights.js';

function areEqual(nk: Kernels, a: PackedMatrix, b: PackedMatrix): boolean {
  const others = slabsOf(nk, b);
  for (const slab of slabsOf(nk, a)) {
    const other = others.next().value!;
    for (let i = 0; i < slab.length; i++) if (slab[i] !== other[i]) return false;
  }
  return true;
}

/**
 * Some folders say that the head is tied, and store one all the same. transformers ties the two only if they are equal.
 * So the copy is freed if it is one; otherwise it stays, and `config` is corrected.
 */
export function settleStoredHead(nk: Kernels, config: ModelConfig, weights: Weight[], resources: Resources): void {
  const [embedding, head] = ['embedding', 'lm_head'].map((group) =>
    weights.filter(isMatrix).find((w) => w.name === group),
  );
  if (!embedding || !head) return;
  const [kept, copy] = [embedding.handle, head.handle];
  // Matrices that were quantized differently cannot be compared, and need their own memory anyway.
  if (kept === copy || kept.bits !== copy.bits || kept.byteLength !== copy.byteLength) return;
  config.tiedEmbeddings = areEqual(nk, kept, copy);
  if (!config.tiedEmbeddings) return;
  head.handle = kept;
  resources.forget(copy);
  copy.dispose();
}
