// Runs a choice of experiments on an open lab, into the report that users store.
import type { Activations, Bits } from '../../core/index.js';
import type { QuantizerType } from '../../encodings/ggml-encodings.js';
import type { SourceOptions } from '../../sources/source-options.js';
import {
  type AttentionBuffer,
  type AttentionBufferOptions,
  type FileScore,
  type HalfOptions,
  type Headroom,
  type Lab,
  type Measurement,
  type NormSweepRow,
  planAttentionBuffer,
  PRESETS,
  type RecipeOptions,
  type RecipeResult,
  type Sensitivity,
  type SensitivityOptions,
  type Split,
  sweepNormForms,
  type Variant,
} from '../index.js';

/** What to measure. The names are those of the command's flags. */
export interface Experiments extends Pick<SensitivityOptions, 'groups' | 'blockSize' | 'symmetric'> {
  /** The float model's name in the report. */
  model: string;
  run?: string[];
  /** Quantized files to score. */
  compare?: string[];
  sourceOptions: (source: string) => SourceOptions;
  by?: ('group' | 'layer' | 'file')[];
  type?: QuantizerType;
  bits: Bits;
  activations: Activations;
  accumulateHalf?: boolean;
  splitTarget?: number;
  splitPieces: number;
  budget?: RecipeOptions['budget'];
  /** The other text, on which a recipe is measured. */
  check: Pick<RecipeOptions, 'text' | 'ids'>;
  elementLimit?: number;
  context?: number;
}

export interface NumericsReport {
  format: 'nibblekit-numerics';
  version: 1;
  model: string;
  tokens: number;
  /** The embedding and the head are one matrix in the float model. */
  tiedEmbeddings: boolean;
  quantization: Pick<SensitivityOptions, 'bits' | 'blockSize' | 'symmetric' | 'ggmlType' | 'activations'>;
  float: Measurement;
  headroom: Headroom[];
  byGroup?: Sensitivity[];
  byLayer?: Sensitivity[];
  half?: Measurement[];
  normSweep?: NormSweepRow[];
  split?: Measurement[];
  custom?: Measurement[];
  files?: FileScore[];
  recipe?: RecipeResult;
  attentionBuffer?: AttentionBufferOptions & AttentionBuffer;
}

function halfVariants(run: readonly string[], accumulate = false): Record<string, Variant> {
  const forms: HalfOptions['norm'][] = run.includes('norms')
    ? ['f32', 'mean-square', 'l2', 'l2-floor']
    : ['f32', 'mean-square'];
  return Object.fromEntries(
    forms.map((norm) => [`${norm} norm${accumulate ? ', half sums' : ''}`, { half: { norm, accumulate } }]),
  );
}

function splitVariants(
  lab: Lab,
  { bits, blockSize = 'channel', symmetric, activations, splitTarget, splitPieces }: Experiments,
) {
  const axis = { target: splitTarget ?? Math.ceil(lab.config.hiddenSize / 2), maxPieces: splitPieces };
  // The head is left whole: a vocabulary's size seldom has small divisors.
  const variant = (split?: Split): Variant => ({
    quantize: { bits, blockSize, symmetric },
    activations,
    split: ({ layer }) => (layer === undefined ? undefined : split),
  });
  const name = `target ${axis.target}, at most ${splitPieces}`;
  return {
    [`whole (int${bits}, ${blockSize === 'channel' ? 'per channel' : `blocks of ${blockSize}`})`]: variant(),
    [`out axis (${name})`]: variant({ out: axis }),
    [`in axis (${name})`]: variant({ in: axis }),
  };
}

async function scoreFiles(
  lab: Lab,
  { compare = [], groups, activations, sourceOptions }: Experiments,
  by: ('group' | 'layer')[],
) {
  const scores: FileScore[] = [];
  for (const source of compare) {
    const score = lab.compare(source, { by, groups, activations, ...sourceOptions(source) }).catch((cause: Error) => {
      throw new Error(`cannot compare ${source}: ${cause.message}`, { cause });
    });
    scores.push(await score);
  }
  return scores;
}

export const experimentsToRun = ({ run, budget, compare, elementLimit }: Partial<Experiments>): string[] =>
  run ?? ((budget ?? compare ?? elementLimit) ? [] : ['sensitivity', 'fp16']);

export async function runExperiments(lab: Lab, chosen: Experiments): Promise<NumericsReport> {
  const { bits, blockSize = 32, symmetric = false, type, activations, groups, budget, compare, elementLimit } = chosen;
  const { heads, hiddenSize, normEps, maxContextLength, tiedEmbeddings } = lab.config;
  const run = experimentsToRun(chosen);
  const partsOr = (usual: 'group' | 'layer') => (chosen.by ?? [usual]).filter((part) => part !== 'file');
  const by = budget && !chosen.by ? ['group', 'layer'] : partsOr('group');
  const quantization = type ? { ggmlType: type, activations } : { bits, blockSize, symmetric, activations };
  const report: NumericsReport = {
    ...{ format: 'nibblekit-numerics', version: 1, model: chosen.model, tokens: lab.ids.length, quantization },
    ...{ tiedEmbeddings, float: lab.float, headroom: lab.headroom },
  };

  // Those that can refuse their settings go first, so that a refusal comes before the long work.
  if (elementLimit) {
    const { context = maxContextLength } = chosen;
    const device = { heads, sequence: context, context, elementLimit };
    report.attentionBuffer = { ...device, ...planAttentionBuffer(device) };
  }
  // Every file is scored whole before any is taken apart, so that one which cannot be compared is refused early.
  if (compare && compare.length > 1 && partsOr('layer').length > 0) await scoreFiles(lab, chosen, []);
  if (compare) report.files = await scoreFiles(lab, chosen, partsOr('layer'));
  if (run.includes('split')) report.split = await lab.measure(splitVariants(lab, chosen));
  if (run.includes('custom')) report.custom = await lab.measure({ custom: PRESETS.custom });
  if (budget)
    report.recipe = await lab.recipe({
      budget,
      blockSize: chosen.blockSize,
      symmetric: chosen.symmetric,
      activations,
      ...chosen.check,
    });
  if (run.includes('sensitivity')) {
    if (by.includes('group')) report.byGroup = await lab.sensitivity({ ...quantization, groups });
    if (by.includes('layer')) report.byLayer = await lab.sensitivity({ ...quantization, groups, by: 'layer' });
  }
  if (run.includes('fp16') || run.includes('norms'))
    report.half = await lab.measure(halfVariants(run, chosen.accumulateHalf));
  if (run.includes('norms')) report.normSweep = sweepNormForms({ width: hiddenSize, eps: normEps });
  return report;
}
