import { createKernels } from '../../index.js';
import { withLocation, type Location, type ModelSource } from '../files/locate.js';
import { Model } from '../model.js';
import { Resources } from '../resources.js';
import { arrangeNetwork } from '../run/network.js';
import { TextCodec } from '../text/codec.js';
import { dividedRope } from './gguf-rope.js';
import { labelOf, openModel } from './open.js';
import { checkLoadOptions, type LoadOptions } from './options.js';
import { planModel } from './plan.js';
import { streamWeights } from './stream-weights.js';
import { makeTables } from './tables.js';
import { settleStoredHead } from './tied-head.js';

/** Loads a GGUF file or Hugging Face folder. If it fails or is cancelled, it leaves nothing allocated. */
export async function loadModel(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  return withLocation(source, options, (location) => loadFrom(location, options));
}

async function loadFrom(location: Location, options: LoadOptions): Promise<Model> {
  const opened = await openModel(location);
  const { file, family } = opened;
  const resources = new Resources();
  try {
    const { config, matrices, problems } = planModel(opened, options);
    if (problems.length > 0) throw new Error(`cannot load ${labelOf(location)}: ${problems.join('; ')}`);
    const vocabulary = await opened.readVocabulary();

    const nk = options.kernels ?? resources.add(await createKernels());
    const label = labelOf(location);
    const { weights, divisors } = await streamWeights(nk, opened, matrices, resources, options);
    if (config.tiedEmbeddings) settleStoredHead(nk, config, weights, resources);
    config.rope = dividedRope(config, divisors, label);
    const base = { nk, label, family, config, weights, ...makeTables(nk, config, resources) };
    const network = arrangeNetwork(base, options.activations ?? 'int8-block');
    return new Model(network, weights, new TextCodec(vocabulary), opened.sampling, resources);
  } catch (error) {
    resources.dispose();
    throw error;
  } finally {
    file.close();
  }
}
