import { checkBoolean, checkOptions } from '../../common/arguments.js';
import type { ModelSource } from '../../sources/locate.js';
import { UnsupportedError } from '../load/fields.js';
import { ModelFolder } from './folder-settings.js';
import { loadPipeline, PIPELINE_KEYS, type PipelineOptions } from './load-pipeline.js';
import { Reranker } from './reranker.js';

export interface RerankerOptions extends PipelineOptions {
  /** True gives scores from 0 to 1, and false the logits. By default the model's own files decide. */
  sigmoid?: boolean;
}

/** Loads a cross-encoder's folder, from the sources of `loadModel`. If it fails or is cancelled, it leaves nothing allocated. */
export async function loadReranker(source: ModelSource, options: RerankerOptions = {}): Promise<Reranker> {
  const { sigmoid, ...shared } = checkOptions(options, [...PIPELINE_KEYS, 'sigmoid']);
  if (sigmoid !== undefined) checkBoolean('sigmoid', sigmoid);
  const activation = sigmoid === undefined ? undefined : sigmoid ? 'Sigmoid' : 'Identity';
  const pipeline = await loadPipeline(source, shared, async (folder, { file, label, architecture }) => {
    if (file.format === 'gguf') throw new UnsupportedError(`${label} is a GGUF file, and a reranker must be a folder`);
    return (await ModelFolder.open(folder, architecture)).forReranker(activation);
  });
  return new Reranker(pipeline);
}
