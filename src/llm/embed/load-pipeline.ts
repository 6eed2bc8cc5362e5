import { checkInteger } from '../../common/arguments.js';
import type { Folder } from '../../sources/byte-source.js';
import { type ModelSource, withLocation } from '../../sources/locate.js';
import { SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { TextCodec } from '../../text/codec.js';
import { lowercasing } from '../../text/vocabulary.js';
import { DECODERS, ENCODERS } from '../families/all.js';
import type { Family } from '../families/family.js';
import { UnsupportedError } from '../load/fields.js';
import { loadNetwork, withOpenModel } from '../load/load.js';
import { MatchedTensors } from '../load/match-tensors.js';
import type { OpenModel } from '../load/open.js';
import { checkLoadOptions, type LoadOptions } from '../load/options.js';
import { planModel } from '../load/plan.js';
import { ruleOf } from '../quantize-setting.js';
import { arrangeNetwork } from '../run/network.js';
import { WEIGHT_GROUPS } from '../weights.js';
import { Pipeline } from './pipeline.js';
import type { Settings } from './settings.js';
import { type LoadedStage, loadStage, type Stage } from './stages.js';

const SHARED_KEYS = ['kernels', 'quantize', 'activations', 'onProgress'] as const;
export const PIPELINE_KEYS = [...SHARED_KEYS, 'maxTokens', ...SOURCE_OPTION_KEYS] as const;

export interface PipelineOptions extends SourceOptions, Pick<LoadOptions, (typeof SHARED_KEYS)[number]> {
  /** The longest input. By default it is what the model's own files say. */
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

const FAMILIES = [...ENCODERS, ...DECODERS.map(withoutHead)];
const POOLER: Stage[] = [
  { kind: 'head', group: 'pooler' },
  { kind: 'activate', activation: 'Tanh' },
];

/** With the tensors of the head that `stages` use, which only the settings could tell. */
function withHead(opened: OpenModel, stages: readonly Stage[]): OpenModel {
  const head = stages.findLast((stage) => stage.kind === 'head')?.group;
  if (!head) return opened;
  const { family, file, label } = opened;
  const architecture = { ...opened.architecture, head };
  const table = family.tensors(architecture);
  if (!table.output[head]) throw new UnsupportedError(`${label} is of the family ${family.name}, which has no ${head}`);
  return { ...opened, architecture, tensors: new MatchedTensors(architecture, table, file) };
}

/** An encoder's tables and heads are small, and every result carries their error, so they stay as stored. */
function sparingTables(quantize: LoadOptions['quantize'], { tensors }: OpenModel): LoadOptions['quantize'] {
  if (!quantize || tensors.problems.length > 0) return undefined;
  const rule = ruleOf(
    quantize,
    tensors.matrices.map(({ info }) => info),
  );
  return (weight) => (WEIGHT_GROUPS.includes(weight.group) ? rule(weight) : undefined);
}

/** If it fails or is cancelled, it leaves nothing allocated. */
export async function loadPipeline(
  source: ModelSource,
  { maxTokens, ...options }: PipelineOptions,
  settingsOf: (folder: Folder, opened: OpenModel) => Promise<Settings>,
): Promise<Pipeline> {
  checkLoadOptions(options);
  if (maxTokens !== undefined) checkInteger('maxTokens', maxTokens, 1);
  return withLocation(source, options, (location) =>
    withOpenModel(location, FAMILIES, async (headless, resources) => {
      const settings = await settingsOf(location.folder, headless);
      const stages = [...(settings.poolings.includes('pooler') ? POOLER : []), ...settings.stages];
      const opened = withHead(headless, stages);
      const { maxContextLength, hiddenSize, vocabSize } = opened.architecture;
      settings.maxTokens = checkInteger('maxTokens', maxTokens ?? settings.maxTokens, 1, maxContextLength);
      // There is no KV cache, so only the tables of RoPE grow with the longest input.
      const plan = planModel(opened, { quantize: sparingTables(options.quantize, opened), contextLength: 1 });
      plan.config.contextLength = settings.maxTokens;
      const { network, vocabulary } = await loadNetwork(opened, plan, options, resources);
      const loaded: LoadedStage[] = [];
      for (const stage of stages) {
        const width = loaded.at(-1)?.width ?? settings.poolings.length * hiddenSize;
        loaded.push(await loadStage(network, location.folder, stage, width, resources));
      }
      const exact = options.activations ? network : arrangeNetwork(network, 'f32');
      const codec = new TextCodec(settings.lowercases ? lowercasing(vocabulary) : vocabulary, vocabSize);
      return new Pipeline(network, exact, codec, settings, loaded, resources);
    }),
  );
}
