import { checkBoolean, checkChoice, checkOptions } from '../../common/arguments.js';
import type { ModelSource } from '../../sources/locate.js';
import { Embedder } from './embedder.js';
import { ModelFolder } from './folder-settings.js';
import { loadPipeline, PIPELINE_KEYS, type PipelineOptions } from './load-pipeline.js';
import { type Pooling, POOLINGS } from './pooling.js';
import { ggufSettings } from './settings.js';
import type { Stage } from './stages.js';

export interface EmbedderOptions extends PipelineOptions {
  /** These two default to what the model's own files say. */
  pooling?: Pooling;
  normalize?: boolean;
}

/** Normalizing that is asked for comes last, so that a shortened vector has length 1 too. */
function withNormalizing(stages: Stage[], normalize: boolean): Stage[] {
  const last = stages.findLast(({ kind }) => kind !== 'shorten');
  const others = stages.filter((stage) => stage !== last || stage.kind !== 'normalize');
  return normalize ? [...others, { kind: 'normalize' }] : others;
}

/** Loads an embedding model from the sources of `loadModel`. If it fails or is cancelled, it leaves nothing allocated. */
export async function loadEmbedder(source: ModelSource, options: EmbedderOptions = {}): Promise<Embedder> {
  const { pooling, normalize, ...shared } = checkOptions(options, [...PIPELINE_KEYS, 'pooling', 'normalize']);
  if (pooling !== undefined) checkChoice('pooling', pooling, POOLINGS);
  if (normalize !== undefined) checkBoolean('normalize', normalize);
  const pipeline = await loadPipeline(source, shared, async (folder, { file, architecture }) => {
    const own =
      file.format === 'gguf'
        ? ggufSettings(file.metadata, architecture, pooling)
        : await (await ModelFolder.open(folder, architecture)).forEmbedder(pooling);
    return normalize === undefined ? own : { ...own, stages: withNormalizing(own.stages, normalize) };
  });
  return new Embedder(pipeline);
}
