import { createKernels } from '../../core/index.js';
import { DECODERS } from '../families/all.js';
import type { Family } from '../families/family.js';
import { withLocation, type Location, type ModelSource } from '../../sources/locate.js';
import { Model } from '../model.js';
import { Resources } from '../resources.js';
import { arrangeNetwork } from '../run/network.js';
import { TextCodec } from '../../text/codec.js';
import { dividedRope } from './gguf-rope.js';
import { openModel, type OpenModel } from './open.js';
import { checkLoadOptions, type LoadOptions } from './options.js';
import { type Plan, planModel } from './plan.js';
import { streamWeights } from './stream-weights.js';
import { makeTables } from './tables.js';
import { settleStoredHead } from './tied-head.js';

/** Loads a GGUF file or Hugging Face folder. If it fails or is cancelled, it leaves nothing allocated. */
export async function loadModel(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  return withLocation(source, options, (location) =>
    withOpenModel(location, DECODERS, async (opened, resources) => {
      const { network, vocabulary } = await loadNetwork(opened, planModel(opened, options), options, resources);
      const codec = new TextCodec(vocabulary, network.config.vocabSize);
      return new Model(network, network.weights, codec, opened.sampling, resources);
    }),
  );
}

/** Closes the files afterwards, and frees the resources if `load` fails. */
export async function withOpenModel<Loaded>(
  location: Location,
  families: readonly Family[],
  load: (opened: OpenModel, resources: Resources) => Promise<Loaded>,
): Promise<Loaded> {
  const opened = await openModel(location, families);
  const resources = new Resources();
  try {
    return await load(opened, resources);
  } catch (error) {
    resources.dispose();
    throw error;
  } finally {
    opened.file.close();
  }
}

export async function loadNetwork(opened: OpenModel, plan: Plan, options: LoadOptions, resources: Resources) {
  const { family, label } = opened;
  const { config, matrices, problems } = plan;
  if (problems.length > 0) throw new Error(`cannot load ${label}: ${problems.join('; ')}`);
  const vocabulary = await opened.readVocabulary();

  const nk = options.kernels ?? resources.add(await createKernels());
  const { weights, divisors } = await streamWeights(nk, opened, matrices, resources, options);
  if (config.tiedEmbeddings) settleStoredHead(nk, config, weights, resources);
  config.rope = dividedRope(config, divisors, label);
  const base = { nk, label, family, config, weights, ...makeTables(nk, config, resources) };
  return { network: arrangeNetwork(base, options.activations ?? 'int8-block'), vocabulary };
}
