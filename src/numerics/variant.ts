// A change to the float model, and what it means for each matrix.
import { checkBoolean, checkChoice, checkOptions } from '../common/arguments.js';
import type { Activations } from '../core/index.js';
import type { LoadOptions, WeightInfo } from '../llm/index.js';
import { type Quantization, quantizationOf } from '../llm/quantize.js';
import { checkQuantizeSetting, ruleOf } from '../llm/quantize-setting.js';
import { HALF_NORM_FORMS, type HalfNormForm } from './norm-forms.js';
import { countPieces, type Split } from './split.js';

export interface HalfOptions {
  /** Sums in halves too, in order. It runs in JavaScript, about a hundred times slower. */
  accumulate?: boolean;
  /** 'f32', the default, rounds only a norm's result. */
  norm?: 'f32' | HalfNormForm;
}

export interface Variant {
  /** As for `loadModel`, but that tied embeddings are two matrices. */
  quantize?: LoadOptions['quantize'];
  /** For quantized matrices. The default is 'f32'. */
  activations?: Activations;
  /** For every linear layer, or chosen for each. It comes before quantization. */
  split?: Split | ((weight: WeightInfo) => Split | undefined);
  /** Rounds the weights, and the result of every operation, to half floats. */
  half?: HalfOptions;
}

export interface MatrixPlan {
  inPieces: number;
  outPieces: number;
  /** Of each piece. */
  quantization: Quantization | undefined;
  half: boolean;
}

const FEED_FORWARD_SPLIT = { target: 2048, maxPieces: 4 };

export const PRESETS = {
  /** The `custom` mode of ExecuTorch's Core ML Llama export, with the split pieces quantized too. */
  custom: {
    half: { norm: 'l2' },
    split: ({ group }) =>
      group === 'w2'
        ? { in: FEED_FORWARD_SPLIT }
        : group === 'w1' || group === 'w3'
          ? { out: FEED_FORWARD_SPLIT }
          : undefined,
    quantize: ({ group }) => (group === 'embedding' ? undefined : { bits: 4, blockSize: 'channel', symmetric: true }),
  } as Variant,
};

export const checkActivations = (activations: unknown): Activations =>
  checkChoice('activations', activations, ['f32', 'int8-block', 'int8-row']);

/** Checks a variant, and plans each matrix; undefined where it stays as it is. */
export function planVariant(variant: Variant, matrices: readonly WeightInfo[]): (MatrixPlan | undefined)[] {
  const {
    quantize,
    activations = 'f32',
    split,
    half,
  } = checkOptions(variant, ['quantize', 'activations', 'split', 'half'], 'variant');
  checkActivations(activations);
  if (half !== undefined) {
    const { accumulate = false, norm = 'f32' } = checkOptions(half, ['accumulate', 'norm'], 'half');
    checkChoice('half.norm', norm, ['f32', ...HALF_NORM_FORMS]);
    if (checkBoolean('half.accumulate', accumulate))
      checkChoice('activations, with half.accumulate,', activations, ['f32']);
  }
  checkQuantizeSetting(quantize);
  const rule = ruleOf(quantize, matrices);
  return matrices.map((weight) => {
    const chosen =
      weight.group === 'embedding' ? undefined : typeof split === 'function' ? split({ ...weight }) : split;
    const axes = checkOptions(chosen ?? {}, ['in', 'out'], 'split');
    const inPieces = countPieces(`the in split of ${weight.name}`, weight.cols, axes.in);
    const outPieces = countPieces(`the out split of ${weight.name}`, weight.rows, axes.out);
    const quantization = quantizationOf(weight, rule, inPieces);
    // Rounding the embedding's rows once they are gathered gives the same halves, without a copy of the table.
    return quantization || (half && weight.group !== 'embedding') || inPieces * outPieces > 1
      ? { inPieces, outPieces, quantization, half: !!half }
      : undefined;
  });
}
