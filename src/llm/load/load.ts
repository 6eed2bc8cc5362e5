import { createKernels } from '../../index.js';
import { locate, type ModelSource } from '../files/locate.js';
import { Model } from '../model.js';
import { Resources } from '../resources.js';
import { arrangeNetwork } from '../run/network.js';
import { ggufVocabulary } from '../text/gguf-vocabulary.js';
import { readHubVocabulary } from '../text/hub-vocabulary.js';
import { TextCodec } from '../text/codec.js';
import { labelOf, openModel } from './open.js';
import { checkLoadOptions, type LoadOptions } from './options.js';
import { planModel } from './plan.js';
import { streamWeights } from './stream-weights.js';

/** Loads a GGUF file or Hugging Face folder. If it fails or is cancelled, it leaves nothing allocated. */
export async function loadModel(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  const location = await locate(source, options.signal);
  const opened = await openModel(location);
  const { file, family } = opened;
  const resources = new Resources();
  try {
    const { config, matrices, problems } = planModel(opened, options);
    if (problems.length > 0) throw new Error(`cannot load ${labelOf(location)}: ${problems.join('; ')}`);
    const vocabulary =
      file.format === 'gguf' ? ggufVocabulary(file.metadata, config) : await readHubVocabulary(location.folder, config);

    const nk = options.kernels ?? resources.add(await createKernels());
    const { weights, ropeDivisors } = await streamWeights(nk, opened, matrices, resources, options);
    if (ropeDivisors) config.rope.scaling = { type: 'divisors', divisors: ropeDivisors };
    const { base, rotaryDim, scaling } = config.rope;
    const ropeTable = resources.add(nk.ropeTable({ rotaryDim, length: config.contextLength, base, scaling }));
    const network = arrangeNetwork({ nk, family, config, ropeTable }, weights, options.activations ?? 'int8-block');
    return new Model(network, weights, new TextCodec(vocabulary), resources);
  } catch (error) {
    resources.dispose();
    throw error;
  } finally {
    file.close();
  }
}
