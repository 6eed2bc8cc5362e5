import { onTestFinished } from 'vitest';
import { openLab } from '../../src/numerics/index.ts';
import { folderOf, nk, someIds } from '../llm/helpers.js';
import { tinyModel } from '../support/models.js';

export const IDS = someIds(24);

/** Disposed when the test ends. */
export async function labOf(model = tinyModel(), options) {
  const lab = await openLab(folderOf(model), { kernels: nk, ids: IDS, ...options });
  onTestFinished(() => lab.dispose());
  return lab;
}

/** A tiny model with some of its tensors multiplied, by the ends of their names. */
export function scaledModel(factors, settings) {
  const model = tinyModel(settings);
  for (const [name, tensor] of Object.entries(model.tensors)) {
    const factor = Object.entries(factors).find(([ending]) => name.endsWith(`${ending}.weight`))?.[1] ?? 1;
    tensor.values = tensor.values.map((value) => value * factor);
  }
  return model;
}
