import type { ModelConfig } from '../config.js';
import { storedBytesOf } from '../../formats/tensors/stored-tensor.js';
import { locate, type ModelSource } from '../../sources/locate.js';
import { cacheByteLength } from '../run/caches.js';
import { UnsupportedError } from './fields.js';
import { openModel, type OpenModel } from './open.js';
import { checkLoadOptions, type LoadOptions } from './options.js';
import { planModel } from './plan.js';

export interface ModelSummary {
  /** Why `loadModel` would refuse it; empty if it would not. */
  unsupported: string[];
  /** Why the model would take token ids only, and no text. Absent if its tokenizer is usable. */
  tokenizerProblem?: string;
  /** Absent where the architecture is unsupported. */
  hasChatTemplate?: boolean;
  /** Absent where the architecture is unsupported. The sizes are then 0. */
  config?: ModelConfig;
  /** How many tensors there are of each type, as in { Q4_0: 210, F32: 61 }. */
  tensorTypes: Record<string, number>;
  /** The tensors in the file, which is nearly all of a download. */
  fileBytes: number;
  /** The weights once they are resident. */
  weightBytes: number;
  /** A session with a full context: its KV cache, and the scratch that all of a model's sessions share. */
  sessionBytes: number;
  /** The KV cache's part of that, and so the most that each further session takes. */
  cacheBytes: number;
  /** The weights and one full session. */
  memoryBytes: number;
}

/**
 * Tells from the headers and the tokenizer's files what `loadModel` would need with the same options.
 * A damaged file still rejects.
 */
export async function inspectModel(source: ModelSource, options: LoadOptions = {}): Promise<ModelSummary> {
  checkLoadOptions(options);
  const sizes = { tensorTypes: {} as Record<string, number>, fileBytes: 0 };
  let opened: OpenModel;
  try {
    opened = await openModel(await locate(source, options));
  } catch (error) {
    if (!(error instanceof UnsupportedError)) throw error;
    return { unsupported: [error.message], ...sizes, weightBytes: 0, sessionBytes: 0, cacheBytes: 0, memoryBytes: 0 };
  }
  opened.file.close();
  for (const tensor of opened.file.tensors) {
    const { type, rows, rowBytes = 0, joined } = tensor;
    sizes.tensorTypes[type] = (sizes.tensorTypes[type] ?? 0) + 1;
    sizes.fileBytes += joined ? storedBytesOf(tensor) : rows * rowBytes;
  }
  const { problems, config, weightBytes, sessionBytes } = planModel(opened, options);
  const { lack, chatTemplates } = await opened.readVocabulary();
  return {
    unsupported: problems,
    ...(lack && { tokenizerProblem: lack }),
    hasChatTemplate: Boolean(chatTemplates?.size),
    config,
    ...sizes,
    weightBytes,
    sessionBytes,
    cacheBytes: cacheByteLength(config),
    memoryBytes: weightBytes + sessionBytes,
  };
}
