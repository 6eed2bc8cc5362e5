import { checkBoolean, checkChoice, checkInteger, checkOptions } from '../../common/arguments.js';
import { DECODERS, ENCODERS } from '../families/all.js';
import type { Family } from '../families/family.js';
import { type Location, type ModelSource, withLocation } from '../../sources/locate.js';
import { SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { loadNetwork, withOpenModel } from '../load/load.js';
import type { OpenModel } from '../load/open.js';
import { checkLoadOptions, type LoadOptions } from '../load/options.js';
import { planModel } from '../load/plan.js';
import { ruleOf } from '../quantize-setting.js';
import { arrangeNetwork } from '../run/network.js';
import { TextCodec } from '../../text/codec.js';
import { isPlaceGroup } from '../weights.js';
import { Embedder } from './embedder.js';
import { type Pooling, POOLINGS } from './pooling.js';
import { folderSettings, ggufSettings, type Settings } from './settings.js';

const SHARED_KEYS = ['kernels', 'quantize', 'activations', 'onProgress'] as const;

export interface EmbedderOptions extends SourceOptions, Pick<LoadOptions, (typeof SHARED_KEYS)[number]> {
  /** These three default to what the model's own files say. */
  pooling?: Pooling;
  normalize?: boolean;
  maxTokens?: number;
}

/** A decoder embeds with the output of its final norm, so its head is not loaded. */
const withoutHead = (family: Family): Family => ({
  ...family,
  tensors(design) {
    const table = family.tensors(design);
    const ignored = [/^(lm_head|output)\./, table.ignored].flatMap((pattern) => pattern?.source ?? []).join('|');
    return { ...table, output: { final_norm: table.output.final_norm }, ignored: new RegExp(ignored) };
  },
});

const EMBEDDERS = [...ENCODERS, ...DECODERS.map(withoutHead)];

async function settingsOf(
  location: Location,
  { file, architecture }: OpenModel,
  options: EmbedderOptions,
): Promise<Settings> {
  const own =
    file.format === 'gguf'
      ? ggufSettings(file.metadata, architecture, options.pooling)
      : await folderSettings(location.folder, architecture, options.pooling);
  const { normalize = own.normalize, maxTokens = own.maxTokens } = options;
  return { ...own, normalize, maxTokens: checkInteger('maxTokens', maxTokens, 1, architecture.maxContextLength) };
}

/** The tables of positions and token types are small, and every token carries their error, so they stay as stored. */
function sparingTables(quantize: EmbedderOptions['quantize'], { tensors }: OpenModel): LoadOptions['quantize'] {
  if (!quantize || tensors.problems.length > 0) return undefined;
  const rule = ruleOf(
    quantize,
    tensors.matrices.map(({ info }) => info),
  );
  return (weight) => (isPlaceGroup(weight.group) ? undefined : rule(weight));
}

/** Loads an embedding model from the sources of `loadModel`. If it fails or is cancelled, it leaves nothing allocated. */
export async function loadEmbedder(source: ModelSource, options: EmbedderOptions = {}): Promise<Embedder> {
  const { pooling, normalize, maxTokens, ...shared } = checkOptions(options, [
    ...SHARED_KEYS,
    'pooling',
    'normalize',
    'maxTokens',
    ...SOURCE_OPTION_KEYS,
  ]);
  checkLoadOptions(shared);
  if (pooling !== undefined) checkChoice('pooling', pooling, POOLINGS);
  if (normalize !== undefined) checkBoolean('normalize', normalize);
  if (maxTokens !== undefined) checkInteger('maxTokens', maxTokens, 1);
  return withLocation(source, options, (location) =>
    withOpenModel(location, EMBEDDERS, async (opened, resources) => {
      const settings = await settingsOf(location, opened, options);
      // An embedder has no KV cache, so only the tables of RoPE grow with its longest input.
      const plan = planModel(opened, { quantize: sparingTables(options.quantize, opened), contextLength: 1 });
      plan.config.contextLength = settings.maxTokens;
      const { network, vocabulary } = await loadNetwork(opened, plan, options, resources);
      const exact = options.activations ? network : arrangeNetwork(network, 'f32');
      return new Embedder(network, exact, new TextCodec(vocabulary, plan.config.vocabSize), settings, resources);
    }),
  );
}
