import type { ModelSummary } from '../llm/index.js';

/** Refuses, from its headers, a model that the lab cannot measure. */
export function checkFloatModel(summary: ModelSummary): ModelSummary {
  const quantized = Object.keys(summary.tensorTypes).filter((type) => /^[IT]?Q\d/.test(type));
  if (quantized.length > 0) {
    throw new Error(
      `this model is already quantized (${quantized.join(', ')}); the experiments need its float weights, in F32, F16 or BF16`,
    );
  }
  if (summary.unsupported.length > 0)
    throw new Error(`cannot load this model in float: ${summary.unsupported.join('; ')}`);
  return summary;
}
