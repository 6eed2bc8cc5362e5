import { inspectModel } from '../../llm/index.js';
import type { ModelSizes } from '../../reference/index.js';
import { sourceOptions } from '../model-source.js';

/** Only headers are read, so a model on a server is not downloaded. */
export async function modelSizes(source: string): Promise<ModelSizes> {
  const { config, unsupported } = await inspectModel(source, { ...sourceOptions(source), cache: false });
  if (!config)
    throw new Error(`cannot tell the shapes of ${source}: ${unsupported.join('; ')}. Give them with --shapes.`);
  return config;
}
